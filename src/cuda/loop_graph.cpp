#include "cuda/loop_graph.hpp"

#include <cstring>
#include <sluice/detail/kernel.hpp>

#include "cuda/launcher.hpp"
#include "cuda/loop_kernels.hpp"
#include "runtime/traits.hpp"

namespace sluice::detail::cuda {

// NOLINTBEGIN(misc-no-recursion): loops nest

namespace {

using members = std::span<task* const>;
using schedule::member_shape;
using schedule::pattern;

bool is_launch(const task* member) { return member->code != nullptr; }

/// A step is a row of parts that follow each other: launches that fit one pattern, a stream call, or a loop.
template <std::invocable<members> Each>
void for_each_part(const recorded_loop& loop, const Each& each) {
  for (members rest = loop.members.all(); !rest.empty();) {
    const members reach = rest.first(std::min(rest.size(), schedule::back_edges::reach));
    const auto length = std::max<std::ptrdiff_t>(std::ranges::find_if_not(reach, is_launch) - reach.begin(), 1);
    each(rest.first(static_cast<std::size_t>(length)));
    rest = rest.subspan(static_cast<std::size_t>(length));
  }
}

bool conflict(const task& first, const task& second) {
  return std::ranges::any_of(first.accesses(), [&](const access& a) {
    return std::ranges::any_of(second.accesses(), [&](const access& b) {
      return a.memory == b.memory && (a.writes() || b.writes()) && a.bytes.begin < b.bytes.end &&
             b.bytes.begin < a.bytes.end;
    });
  });
}

std::vector<member_shape> shapes_of(members launches) {
  std::vector<member_shape> shapes;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    member_shape& shape = shapes.emplace_back(member_shape::of(traits_of(*launches[i])));
    for (std::size_t before = 0; before < i; ++before) {
      if (conflict(*launches[before], *launches[i])) shape.follows.add(i - before);
    }
  }
  return shapes;
}

/// A pass costs about as much as five small kernels, and so does each five that run idle in the last one.
int steps_in_a_pass(const recorded_loop& loop) {
  constexpr index_t launches_in_a_pass = 32;
  constexpr index_t microseconds_in_a_pass = 128;
  const members all = loop.members.all();
  index_t weight = 0;
  for (const task* each : all) {
    if (!is_launch(each) || each->entry != nullptr) return 1;
    weight += weight_of(*each);
  }
  return static_cast<int>(std::clamp(std::min(launches_in_a_pass / std::ssize(all), microseconds_in_a_pass / weight),
                                     index_t{1}, loop.limit));
}

/// The first kernel of a step can test `done` and set the step number if it races with neither.
bool may_open_steps(const recorded_loop& loop, const task& first) {
  return std::ranges::none_of(first.accesses(), [&](const access& each) {
    return each.memory == loop.step.memory || (each.memory == loop.done.memory && each.writes());
  });
}

launch one_thread(const void* entry, void* argument, gate& entrance) {
  launch made;
  made.entry = entry;
  made.parameters.push_back(argument);
  made.parameters.push_back(&entrance);
  return made;
}

void append_signature(const recorded_loop& loop, loop_signature& out) {
  const members all = loop.members.all();
  out.push_back({.code = 0,
                 .work = std::ssize(all),
                 .form = static_cast<std::uint32_t>(steps_in_a_pass(loop)),
                 .mergeable = may_open_steps(loop, *all.front()),
                 .follows = {}});
  for_each_part(loop, [&](members part) {
    if (part.front()->is_loop()) return append_signature(recorded_loop::of(*part.front()), out);
    for (const member_shape& each : shapes_of(part)) out.push_back(each);
  });
}

}  // namespace

loop_signature signature_of(const recorded_loop& loop) {
  loop_signature made;
  append_signature(loop, made);
  return made;
}

loop_graph::loop_graph(const workshop& tools, const lane& on, const recorded_loop& loop)
    : whole_(tools, on, static_cast<std::size_t>(table_bytes(loop))) {
  cursor place = whole_.start();
  top_ = place.in;
  add_loop(place, loop);
  whole_.instantiate();
}

void loop_graph::add_loop(cursor& place, const recorded_loop& loop) {
  controls_.push_back(whole_.reserve(sizeof(loop_control)));
  pass_arguments pass{
      .loop = reinterpret_cast<loop_control*>(whole_.on_device(controls_.back())), .goes_on = {}, .is_entry = true};
  check(cudaGraphConditionalHandleCreate(&pass.goes_on, top_), "cudaGraphConditionalHandleCreate");
  gate open;
  launch count = one_thread(pass_kernel().entry, &pass, open);
  place.after.assign(1, {.node = whole_.add(place, count)});

  cudaGraphNodeParams parameters = {};
  parameters.type = cudaGraphNodeTypeConditional;
  parameters.conditional.handle = pass.goes_on;
  parameters.conditional.type = cudaGraphCondTypeWhile;
  parameters.conditional.size = 1;
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddNode(&node, place.in, nullptr, nullptr, 0, &parameters), "cudaGraphAddNode");
  graph::append(place, node);

  cursor inside{.in = parameters.conditional.phGraph_out[0], .after = {}};
  if (const int steps = steps_in_a_pass(loop); steps > 1) {
    add_unrolled(inside, loop, steps, pass.loop);
  } else {
    add_in_turn(inside, loop);
  }
  pass.is_entry = false;
  whole_.add(inside, count);
}

void loop_graph::add_unrolled(cursor& place, const recorded_loop& loop, int steps, loop_control* control) {
  const members all = loop.members.all();
  const pattern shape(shapes_of(all));
  section& launches = sections_.emplace_back(whole_, shape, all, true);
  const bool has_one_root = std::ranges::count(shape.nodes(), 0, &pattern::node::depth) == 1;
  const bool opens_itself =
      has_one_root && shape.nodes().front().members.size() == 1 && may_open_steps(loop, *all.front());
  const bool is_for_hopper = whole_.tools().shaper.facts_of(idle_kernel().table_entry).is_for_hopper;
  launches.add(place, shape, all);  // A pass begins only if its first step is to run
  for (int turn = 1; turn < steps; ++turn) {
    if (!opens_itself) {
      const char* any_row = whole_.on_device(0);
      gate entrance{.loop = control, .turn = turn};
      launch opener = one_thread(idle_kernel().table_entry, static_cast<void*>(&any_row), entrance);
      place.after.assign(1, {.node = whole_.add(place, opener, is_for_hopper), .triggers = is_for_hopper});
    }
    launches.add(place, shape, all, control, opens_itself ? turn : gate::follower);
  }
}

void loop_graph::add_in_turn(cursor& place, const recorded_loop& loop) {
  for_each_part(loop, [&](members part) {
    task& first = *part.front();
    if (first.is_loop()) return add_loop(place, recorded_loop::of(first));
    if (is_launch(&first)) {
      const pattern shape(shapes_of(part));
      return sections_.emplace_back(whole_, shape, part, true).add(place, shape, part);
    }
    check(cudaGraphAddChildGraphNode(&calls_.emplace_back(), place.in, nullptr, 0, capture(first).get()),
          "cudaGraphAddChildGraphNode");
    graph::append(place, calls_.back());
  });
}

// In the thread-local mode a call such as cudaMalloc spoils the capture, and so is never left out of a step.
graph_handle loop_graph::capture(task& call) {
  const context& gpu = whole_.tools().gpu;
  if (!capturing_) capturing_ = make_stream(gpu);
  check(cudaStreamBeginCapture(capturing_.get(), cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
  cudaStreamCaptureMode mode = cudaStreamCaptureModeThreadLocal;
  ignore(cudaThreadExchangeStreamCaptureMode(&mode));
  bool has_thrown = false;
  try {
    queue_call(call, capturing_.get());
  } catch (...) {
    has_thrown = true;
  }
  ignore(cudaThreadExchangeStreamCaptureMode(&mode));
  cudaGraph_t made = nullptr;
  const cudaError_t status = cudaStreamEndCapture(capturing_.get(), &made);
  graph_handle captured(made, {&gpu});
  ignore(status);
  if (has_thrown || status != cudaSuccess) throw error(describe(call) + " could not be captured");
  return captured;
}

void loop_graph::load(const recorded_loop& loop, char* table) {
  load_position start;
  load(loop, table, start);
  is_fresh_ = false;
}

void loop_graph::load(const recorded_loop& loop, char* table, load_position& next) {
  const loop_control control{.done = reinterpret_cast<bool*>(address_of(loop.done)),
                             .step = reinterpret_cast<index_t*>(address_of(loop.step)),
                             .limit = loop.limit,
                             .first_step = 0,
                             .is_running = 0,
                             .keeps_done = loop.keeps_done};
  std::memcpy(table + controls_[next.control++], &control, sizeof control);
  for_each_part(loop, [&](members part) {
    task& first = *part.front();
    if (first.is_loop()) return load(recorded_loop::of(first), table, next);
    if (is_launch(&first)) return sections_[next.launches++].load(part, table);
    if (is_fresh_) return;
    check(cudaGraphExecChildGraphNodeSetParams(whole_.executable(), calls_[next.call++], capture(first).get()),
          "cudaGraphExecChildGraphNodeSetParams");
  });
}

// NOLINTEND(misc-no-recursion)

}  // namespace sluice::detail::cuda
