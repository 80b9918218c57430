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

void replayer::build(std::unique_ptr<entry>& made, const key& name, lane& on, const schedule::pattern& shape,
                     std::span<task* const> tasks) {
  try {
    made->whole = std::make_unique<graph>(tools_, on, section::table_bytes(shape, tasks));
    graph& whole = *made->whole;
    cursor place = whole.start();
    made->part = std::make_unique<section>(whole, shape, tasks, false);
    made->part->add(place, shape, tasks);
    if (!builds_aside_ || shape.nodes().size() < tuning::nodes_to_build_aside) {
      whole.instantiate();
      ++built_;
      return;
    }
    auto next = std::make_unique<aside>(name);
    next->builder = std::make_unique<graph_builder>(whole);
    next->made = std::move(made);
    aside_ = std::move(next);
  } catch (const std::exception&) {
    made->drop_graph();  // Plain launches will blame the right task, if any is at fault
  }
}

void replayer::finish_building() {
  if (!aside_) return;
  aside_->builder.reset();
  const std::unique_ptr<aside> ended = std::move(aside_);
  if (ended->made->whole->executable() != nullptr) {
    ++built_;
  } else {
    ended->made->drop_graph();
  }
  cache_.put(ended->name, std::move(ended->made));
}

std::optional<std::uint64_t> replayer::combine(const lane& on, const schedule::pattern& shape,
                                               std::span<task* const> tasks) {
  combination_.clear();
  if (!shape.has_calls()) return shape.serial();
  combination_.push_back(shape.serial());
  for (const task* each : tasks) {
    const bool is_call = each != nullptr && each->op->is_recordable;
    const recordings::recording found = is_call ? on.recorded().find(*each) : recordings::recording{};
    if (is_call && found.queued == nullptr) return std::nullopt;
    combination_.push_back(each != nullptr ? found.serial + 1 : 0);
  }
  std::uint64_t hash = 0;
  for (const std::uint64_t each : combination_) hash = schedule::member_shape::mix(hash + each);
  return hash;
}

// A node takes another child graph only if that has the same form, so each combination has a graph of its own.
bool replayer::try_replay(lane& on, schedule::lane_index index, const schedule::pattern& shape,
                          std::span<task* const> tasks, bool is_device_idle, backend_listener& listener) {
  const std::optional<std::uint64_t> number = combine(on, shape, tasks);
  if (!number) return false;
  const key name{.shape = *number, .lane = index};
  if (aside_ && aside_->builder->has_ended()) finish_building();
  if (aside_ && aside_->name == name) return false;
  std::unique_ptr<entry> found = cache_.take(name);
  if (!found || found->combination != combination_) {
    if (shape.has_calls() && !combinations_seen_.store(*number, true)) return false;
    found = std::make_unique<entry>();
    found->combination = combination_;
  }
  // One graph is built at a time. One that lacks some nodes is only ever replaced by a larger one.
  if (!aside_ && (found->part ? !found->part->covers(tasks) && found->part->is_covered_by(tasks)
                              : found->windows_before_retry-- == 0)) {
    build(found, name, on, shape, tasks);
    if (!found) return false;
  }
  const bool is_usable =
      found->part && found->part->covers(tasks) &&
      (!is_device_idle || shape.width() > 1 || found->part->resized_by(tasks) <= tuning::resized_for_an_idle_device);
  const bool was_run = is_usable && try_run(*found, on, shape, tasks, listener);
  cache_.put(name, std::move(found));
  return was_run;
}

bool replayer::try_load(entry& found, std::span<task* const> tasks, char* table) {
  try {
    found.part->load(tasks, table);
    return true;
  } catch (const error&) {
    found.drop_graph();
    return false;
  }
}

// Tasks are loaded before they are admitted, so that those after a refused launch see it fail.
bool replayer::try_run(entry& found, lane& on, const schedule::pattern& shape, std::span<task* const> tasks,
                       backend_listener& listener) {
  for (const task* each : tasks) {
    if (each != nullptr) prefetch_to_read(each, sizeof(task));
  }
  char* table = on.reserve_table(found.whole->table_bytes());
  if (table == nullptr || !try_load(found, tasks, table)) return false;
  on.begin_step();
  const annotation range(**std::ranges::find_if(tasks, [](const task* each) { return each != nullptr; }), "replay");
  const bool is_loaded = plain_.admit(on, tasks, admitted_, listener) ||
                         (found.part->covers(admitted_) && try_load(found, admitted_, table));
  if (is_loaded && found.whole->try_run(table)) {
    if (shape.ends_in_one_member() && admitted_.back() != nullptr) on.note_last(*admitted_.back());
    return true;
  }
  if (is_loaded) found.drop_graph();
  plain_.queue_admitted(on, tasks, admitted_, listener);
  return true;
}

}  // namespace sluice::detail::cuda
