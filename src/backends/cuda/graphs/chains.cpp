#include "backends/cuda/graphs/chains.hpp"

#include "backends/annotation.hpp"
#include "backends/cuda/foreign.hpp"
#include "backends/cuda/graphs/loop_kernels.hpp"
#include "process/modules.hpp"

namespace sluice::detail::cuda {

void chains::warm_up() {
  gate open;
  char nothing = 0;
  launch idle = one_thread(idle_kernel().entry, &nothing, open);
  check(idle.run(lane_.handle()), "cuLaunchKernelEx");
  for (std::size_t k = 0; k < lines_.size(); ++k) {
    build(lines_[k], tuning::chain_lengths[k]);
    if (lines_[k].whole) lines_[k].whole->run(nullptr);
  }
}

void chains::build(line& made, std::size_t length) {
  try {
    line fresh{.whole = std::make_unique<graph>(tools_, lane_, 0), .nodes = {}};
    gate open{.counters = lane_.counters()};
    char nothing = 0;
    launch idle = one_thread(idle_kernel().entry, &nothing, open);
    for (cursor place = fresh.whole->start(); fresh.nodes.size() < length;) {
      place.after.assign(1, {.node = fresh.whole->add(place, idle)});
      fresh.nodes.emplace_back(place.after.front().node, open, nullptr);
    }
    fresh.whole->instantiate();
    made = std::move(fresh);
  } catch (const error&) {
    made = {};  // Plain launches need no graph
  }
}

// An idle device would wait for all of a graph's patches, so it first gets a few plain launches.
index_t chains::run(std::span<task* const> tasks, bool is_device_idle, backend_listener& listener) {
  launches_ = 0;
  fit_kernels_.clear();
  while (!tasks.empty()) {
    const bool is_urgent = is_device_idle && std::cmp_less(launches_, tuning::chain_lengths.back());
    const std::size_t taken = is_urgent ? 0 : try_graph(tasks, listener);
    tasks = tasks.subspan(taken != 0 ? taken : run_plainly(tasks.first(1), listener));
  }
  return launches_;
}

// A node outlives its task, so Sluice must hear when its kernel is unloaded. It would also keep a kernel's cluster size
// for the next one.
bool chains::fits_a_node(const task& next) {
  if (next.code == nullptr || next.shape.group_blocks > 1 || next.suits_copy_engine()) return false;
  if (next.entry == nullptr || std::ranges::find(fit_kernels_, next.entry) != fit_kernels_.end()) return true;
  if (!cuda_runtime_at(next.entry) || device_function(next.entry).may_have_own_clusters()) return false;
  fit_kernels_.push_back(next.entry);
  return true;
}

std::size_t chains::run_plainly(std::span<task* const> tasks, backend_listener& listener) {
  for (task* const& each : tasks) plain_.run(lane_, {&each, 1}, listener);
  launches_ += std::ssize(tasks);
  return tasks.size();
}

std::size_t chains::try_graph(std::span<task* const> tasks, backend_listener& listener) {
  if (tasks.size() < tuning::chain_lengths.back()) return 0;
  tasks = tasks.first(std::min(tasks.size(), tuning::chain_lengths.front()));
  std::size_t fitting = 0;
  while (fitting < tasks.size() && fits_a_node(*tasks[fitting])) ++fitting;
  for (std::size_t k = 0; k < lines_.size(); ++k) {
    line& found = lines_[k];
    const std::size_t length = tuning::chain_lengths[k];
    if (fitting < length) continue;
    if (!found.whole && ++found.times_wanted >= tuning::wants_to_build_a_chain) build(found, length);
    if (!found.whole) continue;
    tasks = tasks.first(length);
    // Tasks are patched in before they are admitted, so that those after a refused launch see it fail.
    if (const std::size_t taken = patch(found, tasks); taken < length)
      return run_plainly(tasks.first(taken + 1), listener);
    lane_.begin_step();
    const annotation range(*tasks.front());
    const bool are_all_in = plain_.admit(lane_, tasks, admitted_, listener);
    const bool was_launched = are_all_in && found.whole->try_run();
    if (was_launched) {
      lane_.note_last(*tasks.back());
    } else {
      plain_.queue_admitted(lane_, tasks, admitted_, listener);
    }
    launches_ += was_launched ? 1 : std::ssize(tasks);
    return length;
  }
  return 0;
}

std::size_t chains::patch(line& found, std::span<task* const> tasks) {
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    try {
      found.nodes[i].set(*found.whole, tasks[i]);
    } catch (const error&) {
      return i;  // A plain launch will blame the task, if it is at fault
    }
  }
  return tasks.size();
}

}  // namespace sluice::detail::cuda
