#include "backends/cuda/graphs/loop_graph.hpp"

#include <cstring>
#include <sluice/detail/kernel.hpp>

#include "backends/cuda/graphs/capture.hpp"

namespace sluice::detail::cuda {

using instruction_kind = loop_plan::instruction::kind;

loop_graph::loop_graph(const graph_tools& tools, const lane& on, const loop_plan& plan)
    : whole_(tools, on, plan.table_bytes()) {
  cursor place = whole_.start();
  top_ = place.in;
  std::vector<open_loop> open;
  for (const loop_plan::instruction& next : plan.instructions()) {
    switch (next.what) {
      case instruction_kind::begin:
        open.push_back(begin_loop(place, next));
        break;
      case instruction_kind::launches:
        add_launches(place, next.tasks, open.back());
        break;
      case instruction_kind::call:
        add_call(place, *next.tasks.front());
        break;
      case instruction_kind::end:
        add_count(place, open.back().pass);
        place = std::move(open.back().after);
        open.pop_back();
        break;
    }
  }
  whole_.instantiate();
}

loop_graph::open_loop loop_graph::begin_loop(cursor& place, const loop_plan::instruction& begin) {
  controls_.push_back(whole_.reserve(sizeof(loop_control)));
  pass_arguments pass{
      .loop = reinterpret_cast<loop_control*>(whole_.on_device(controls_.back())), .goes_on = {}, .is_entry = true};
  check(cudaGraphConditionalHandleCreate(&pass.goes_on, top_), "cudaGraphConditionalHandleCreate");
  place.after.assign(1, {.node = add_count(place, pass)});
  pass.is_entry = false;

  cudaGraphNodeParams parameters = {};
  parameters.type = cudaGraphNodeTypeConditional;
  parameters.conditional.handle = pass.goes_on;
  parameters.conditional.type = cudaGraphCondTypeWhile;
  parameters.conditional.size = 1;
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddNode(&node, place.in, nullptr, nullptr, 0, &parameters), "cudaGraphAddNode");
  graph::append(place, node);
  const cursor inside{.in = parameters.conditional.phGraph_out[0], .after = {}};
  return {.begin = &begin, .pass = pass, .after = std::exchange(place, inside)};
}

cudaGraphNode_t loop_graph::add_count(const cursor& place, pass_arguments pass) {
  gate open;
  launch count = one_thread(pass_kernel().entry, &pass, open);
  return whole_.add(place, count);
}

void loop_graph::add_launches(cursor& place, std::span<task* const> launches, const open_loop& within) {
  const schedule::pattern shape(shapes_of(launches));
  section& added = sections_.emplace_back(whole_, shape, launches, true);
  added.add(place, shape, launches);  // A pass begins only if its first step is to run

  const bool has_one_root = std::ranges::count(shape.nodes(), 0, &schedule::pattern::node::depth) == 1;
  const bool opens_itself = has_one_root && shape.nodes().front().members.size() == 1 && within.begin->first_may_open;
  for (int turn = 1; turn < within.begin->steps_in_a_pass; ++turn) {
    if (!opens_itself) {
      const bool is_for_hopper = whole_.tools().shaper.facts_of(idle_kernel().table_entry).is_for_hopper;
      const char* any_row = whole_.on_device(0);
      gate entrance{.loop = within.pass.loop, .turn = turn};
      launch opener = one_thread(idle_kernel().table_entry, static_cast<void*>(&any_row), entrance);
      place.after.assign(1, {.node = whole_.add(place, opener, is_for_hopper), .triggers = is_for_hopper});
    }
    added.add(place, shape, launches, within.pass.loop, opens_itself ? turn : gate::follower);
  }
}

void loop_graph::add_call(cursor& place, task& call) {
  calls_.push_back(graph::add_child(place, captured(call).get()));
  place.after.assign(1, {.node = calls_.back()});
}

graph_handle loop_graph::captured(task& call) const {
  try {
    return capture(whole_.tools().gpu, call);
  } catch (const error& cause) {
    throw error(describe(call) + " could not be captured, as " + cause.what());
  }
}

void loop_graph::load(const loop_plan& plan, char* table) {
  auto control_offset = controls_.begin();
  auto launches = sections_.begin();
  auto call = calls_.begin();
  for (const loop_plan::instruction& next : plan.instructions()) {
    if (next.what == instruction_kind::begin) {
      const loop_control control{.done = next.counters.done,
                                 .step = next.counters.step,
                                 .limit = next.counters.limit,
                                 .first_step = 0,
                                 .is_running = 0,
                                 .keeps_done = next.counters.keeps_done};
      std::memcpy(table + *control_offset++, &control, sizeof control);
    } else if (next.what == instruction_kind::launches) {
      launches++->load(next.tasks, table);
    } else if (next.what == instruction_kind::call && !is_fresh_) {
      check(cudaGraphExecChildGraphNodeSetParams(whole_.executable(), *call++, captured(*next.tasks.front()).get()),
            "cudaGraphExecChildGraphNodeSetParams");
    }
  }
  is_fresh_ = false;
}

}  // namespace sluice::detail::cuda
