#pragma once

#include <deque>

#include "backends/cuda/graphs/loop_kernels.hpp"
#include "backends/cuda/graphs/section.hpp"
#include "task/loop_plan.hpp"

namespace sluice::detail::cuda {

/// A loop's plan as a graph, with a WHILE node for each loop. Every call needs the context, and may throw.
class loop_graph {
 public:
  /// Calls the loop's stream calls, to capture them. Without `may_switch`, a pass with calls has one step.
  loop_graph(const graph_tools& tools, const lane& on, const loop_plan& plan, bool may_switch);

  /// Sets the arguments of a loop with the same signature. Captures its stream calls afresh, unless the graph was built
  /// from it, or they cannot have changed.
  void load(const loop_plan& plan, char* table);
  void run(const char* table) const { whole_.run(table); }

 private:
  /// All that decides what a recordable call queues. Any other call has no body here.
  struct call_inputs {
    call_body body = nullptr;
    std::string arguments{};
    std::vector<void*> scratch{};

    static call_inputs of(const task& call);
    friend bool operator==(const call_inputs&, const call_inputs&) = default;
  };

  /// A stream call: a child graph in the first step of a pass, and copies of its kernels in the later ones.
  struct call_nodes {
    cudaGraphNode_t child;
    call_inputs inputs;
    std::vector<std::vector<cudaGraphNode_t>> copies{};
  };

  /// What the first step of a pass has added, for the later ones to repeat.
  struct step_part {
    std::span<task* const> tasks;
    section* launches = nullptr;
    call_nodes* call = nullptr;
    graph_handle captured{};
    std::vector<cudaGraphNode_t> kernels{};
  };

  /// A WHILE node whose body is being built.
  struct open_loop {
    const loop_plan::instruction* begin;
    pass_arguments pass;
    cursor after;
    std::vector<step_part> parts{};
  };

  /// Where in the table a loop finds the nodes that it switches.
  struct switch_list {
    std::size_t offset;
    std::vector<cudaGraphDeviceNode_t> nodes{};
  };

  /// Moves the cursor into the loop's body.
  open_loop begin_loop(cursor& place, const loop_plan::instruction& begin);
  cudaGraphNode_t add_count(const cursor& place, pass_arguments pass);
  step_part add_launches(cursor& place, std::span<task* const> launches);
  step_part add_call(cursor& place, std::span<task* const> call);
  void add_idling_steps(cursor& place, const open_loop& within);
  void add_switched_steps(cursor& place, open_loop& within);
  /// Returns the nodes that have no gate.
  static std::span<const cudaGraphNode_t> add_again(cursor& place, const step_part& part, loop_control* loop);
  void load_call(call_nodes& nodes, task& call);
  graph_handle captured(task& call) const;

  graph whole_;
  cudaGraph_t top_ = nullptr;
  bool is_fresh_ = true;
  // Each in the order of the plan.
  std::vector<std::size_t> controls_;
  std::deque<section> sections_;
  std::deque<call_nodes> calls_;
  std::vector<switch_list> switches_;
};

}  // namespace sluice::detail::cuda
