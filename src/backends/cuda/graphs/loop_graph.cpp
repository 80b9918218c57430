#include "backends/cuda/graphs/loop_graph.hpp"

#include <cstring>
#include <sluice/detail/kernel.hpp>

#include "backends/cuda/graphs/capture.hpp"
#include "backends/cuda/toolkit.hpp"

namespace sluice::detail::cuda {

using instruction_kind = loop_plan::instruction::kind;

loop_graph::loop_graph(const graph_tools& tools, const lane& on, const loop_plan& plan, bool may_switch)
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
        open.back().parts.push_back(add_launches(place, next.tasks));
        break;
      case instruction_kind::call:
        open.back().parts.push_back(add_call(place, next.tasks));
        break;
      case instruction_kind::end:
        if (next.steps_in_a_pass > 1) {
          const bool has_calls =
              std::ranges::any_of(open.back().parts, [](const step_part& each) { return each.call != nullptr; });
          if (!has_calls) add_idling_steps(place, open.back());
          if (has_calls && may_switch) add_switched_steps(place, open.back());
        }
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
  check(toolkit::add_node(&node, place.in, nullptr, nullptr, 0, &parameters), "cudaGraphAddNode");
  graph::append(place, node);
  const cursor inside{.in = parameters.conditional.phGraph_out[0], .after = {}};
  return {.begin = &begin, .pass = pass, .after = std::exchange(place, inside)};
}

cudaGraphNode_t loop_graph::add_count(const cursor& place, pass_arguments pass) {
  gate open;
  launch count = one_thread(pass_kernel().entry, &pass, open);
  return whole_.add(place, count);
}

// A pass begins only if its first step is to run.
loop_graph::step_part loop_graph::add_launches(cursor& place, std::span<task* const> launches) {
  const schedule::pattern shape(shapes_of(launches));
  section& added = sections_.emplace_back(whole_, shape, launches, true);
  added.add(place, shape, launches);
  return {.tasks = launches, .launches = &added};
}

void loop_graph::add_idling_steps(cursor& place, const open_loop& within) {
  const std::span<task* const> launches = within.parts.front().tasks;
  const schedule::pattern shape(shapes_of(launches));
  section& added = *within.parts.front().launches;
  const bool has_one_root = std::ranges::count(shape.nodes(), 0, &schedule::pattern::node::depth) == 1;
  const bool opens_itself = has_one_root && shape.nodes().front().members.size() == 1 && within.begin->first_may_open;
  for (int turn = 1; turn < within.begin->steps_in_a_pass; ++turn) {
    if (!opens_itself) {
      const bool triggers = whole_.tools().shaper.facts_of(idle_kernel().table_entry).may_start_early;
      const char* any_row = whole_.on_device(0);
      gate entrance{.loop = within.pass.loop, .turn = turn};
      launch opener = one_thread(idle_kernel().table_entry, static_cast<void*>(&any_row), entrance);
      place.after.assign(1, {.node = whole_.add(place, opener, triggers), .triggers = triggers});
    }
    added.add(place, shape, launches, within.pass.loop, opens_itself ? turn : gate::follower);
  }
}

// Only a kernel's node can be switched off, so a call that also copies or fills leaves a pass with one step.
void loop_graph::add_switched_steps(cursor& place, open_loop& within) {
  std::size_t in_a_step = 0;
  for (step_part& each : within.parts) {
    if (each.call != nullptr) {
      auto kernels = chain_of_kernels(each.captured.get());
      if (!kernels) return;
      each.kernels = std::move(*kernels);
    }
    in_a_step += each.call != nullptr ? each.kernels.size() : each.launches->ungated_nodes().size();
  }
  switch_list& list =
      switches_.emplace_back(switch_list{whole_.reserve(loop_plan::most_switched_kernels * sizeof(void*))});
  for (int turn = 1;
       turn < within.begin->steps_in_a_pass && list.nodes.size() + in_a_step <= loop_plan::most_switched_kernels;
       ++turn) {
    switch_arguments own{
        .loop = within.pass.loop,
        .nodes = reinterpret_cast<const cudaGraphDeviceNode_t*>(whole_.on_device(list.offset)) + list.nodes.size(),
        .count = static_cast<int>(in_a_step),
        .turn = turn};
    gate open;
    launch opener = one_thread(switch_kernel().entry, &own, open);
    opener.block = warp_threads;
    place.after.assign(1, {.node = whole_.add(place, opener)});
    for (const step_part& each : within.parts) {
      for (cudaGraphNode_t node : add_again(place, each, within.pass.loop))
        list.nodes.push_back(whole_.make_switchable(node));
    }
  }
}

std::span<const cudaGraphNode_t> loop_graph::add_again(cursor& place, const step_part& part, loop_control* loop) {
  if (part.call == nullptr) {
    part.launches->add(place, schedule::pattern(shapes_of(part.tasks)), part.tasks, loop);
    return part.launches->ungated_nodes();
  }
  std::vector<cudaGraphNode_t>& copy = part.call->copies.emplace_back();
  for (cudaGraphNode_t kernel : part.kernels) {
    graph::append(place, copy.emplace_back(copy_kernel_node(kernel, place.in)));
  }
  return copy;
}

loop_graph::step_part loop_graph::add_call(cursor& place, std::span<task* const> call) {
  graph_handle queued = captured(*call.front());
  call_nodes& added = calls_.emplace_back(
      call_nodes{.child = graph::add_child(place, queued.get()), .inputs = call_inputs::of(*call.front())});
  place.after.assign(1, {.node = added.child});
  return {.tasks = call, .call = &added, .captured = std::move(queued)};
}

loop_graph::call_inputs loop_graph::call_inputs::of(const task& call) {
  if (!call.op->is_recordable) return {};
  call_inputs made{.body = call.body, .arguments = {static_cast<const char*>(call.arguments), call.argument_bytes}};
  if (call.scratch) {
    for (const scratch_block& each : *call.scratch) made.scratch.push_back(each.memory.address);
  }
  return made;
}

// A call gets its scratch only when it runs.
void loop_graph::load_call(call_nodes& nodes, task& call) {
  const auto is_unchanged = [&] { return call.op->is_recordable && call_inputs::of(call) == nodes.inputs; };
  if (is_unchanged()) return;
  const graph_handle queued = captured(call);
  if (is_unchanged()) return;
  nodes.inputs = call_inputs::of(call);
  check(cudaGraphExecChildGraphNodeSetParams(whole_.executable(), nodes.child, queued.get()),
        "cudaGraphExecChildGraphNodeSetParams");
  if (nodes.copies.empty()) return;
  const auto kernels = chain_of_kernels(queued.get());
  if (!kernels || kernels->size() != nodes.copies.front().size()) throw error("a call has queued other kernels");
  for (const std::vector<cudaGraphNode_t>& copy : nodes.copies) {
    for (std::size_t k = 0; k < copy.size(); ++k) patch_kernel_node(whole_.executable(), copy[k], (*kernels)[k]);
  }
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
      load_call(*call++, *next.tasks.front());
    }
  }
  for (const switch_list& each : switches_) {
    std::memcpy(table + each.offset, static_cast<const void*>(each.nodes.data()), each.nodes.size() * sizeof(void*));
  }
  is_fresh_ = false;
}

}  // namespace sluice::detail::cuda
