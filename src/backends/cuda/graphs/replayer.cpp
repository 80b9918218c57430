#include "backends/cuda/graphs/replayer.hpp"

#include <sluice/detail/kernel.hpp>

#include "backends/annotation.hpp"

namespace sluice::detail::cuda {

void replayer::entry::drop_graph() {
  constexpr int most_doublings = 12;
  part.reset();
  whole.reset();
  windows_before_retry = 1 << std::min(refusals++, most_doublings);
}

void replayer::build(entry& made, lane& on, const schedule::pattern& shape, std::span<task* const> tasks) {
  try {
    made.whole = std::make_unique<graph>(tools_, on, section::table_bytes(shape, tasks));
    graph& whole = *made.whole;
    cursor place = whole.start();
    made.part = std::make_unique<section>(whole, shape, tasks, false);
    made.part->add(place, shape, tasks);
    whole.instantiate();
    ++built_;
  } catch (const error&) {
    made.drop_graph();  // Plain launches will blame the right task, if any is at fault
  }
}

bool replayer::replay(lane& on, schedule::lane_index index, const schedule::pattern& shape,
                      std::span<task* const> tasks, backend_listener& listener) {
  const graph_cache<entry>::key name{.shape = shape.serial(), .lane = index};
  std::unique_ptr<entry> found = cache_.take(name);
  if (!found) found = std::make_unique<entry>();
  // A graph that lacks some nodes is only ever replaced by a larger one.
  if (found->part ? !found->part->covers(tasks) && found->part->is_covered_by(tasks)
                  : found->windows_before_retry-- == 0) {
    build(*found, on, shape, tasks);
  }
  char* table = found->part && found->part->covers(tasks) ? on.reserve_table(found->whole->table_bytes()) : nullptr;
  if (table != nullptr) {
    run(*found, on, table, tasks, listener);
  } else {
    for (task* const& each : tasks) {
      if (each != nullptr) plain_.run(on, {&each, 1}, listener);
    }
  }
  cache_.put(name, std::move(found));
  return table != nullptr;
}

void replayer::queue_admitted(lane& on, backend_listener& listener) {
  for (task* each : admitted_) {
    try {
      if (each != nullptr) plain_.queue_alone(*each, on.handle());
    } catch (const error& cause) {
      listener.fail(*each, cause.what());
    }
  }
}

void replayer::run(entry& found, lane& on, char* table, std::span<task* const> tasks, backend_listener& listener) {
  for (const task* each : tasks) {
    if (each != nullptr) prefetch_to_read(each, sizeof(task));
  }
  admitted_.clear();
  for (task* each : tasks) {
    admitted_.push_back(each != nullptr && listener.admit(*each) ? each : nullptr);
    if (admitted_.back() != nullptr) plain_.prefetch(*each, on.handle());
  }
  if (!found.part->covers(admitted_)) return queue_admitted(on, listener);
  const annotation range(**std::ranges::find_if(tasks, [](const task* each) { return each != nullptr; }), "replay");
  try {
    found.part->load(admitted_, table);
    found.whole->run(table);
  } catch (const error&) {
    found.drop_graph();
    queue_admitted(on, listener);  // A graph that CUDA refuses has run none of its nodes
  }
}

}  // namespace sluice::detail::cuda
