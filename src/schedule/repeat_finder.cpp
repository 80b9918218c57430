#include "schedule/repeat_finder.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "schedule/window_cut.hpp"

namespace sluice::detail::schedule {

static_assert(tuning::longest_window < back_edges::reach);

inline repeat_finder::open_run& repeat_finder::run_of(task_graph& graph, std::uint32_t source) {
  open_run& run = runs_[source % tuning::watched_sources];
  if (run.source != source) take_over(graph, run, source);
  return run;
}

void repeat_finder::take_over(task_graph& graph, open_run& run, std::uint32_t source) {
  cut_all(graph, run);
  run.source = source;
  run.misses = run.ignored = 0;
  run.last_loop.reset();
  if (run.trips.has_trips()) round_trips::forget(run.trips);
}

void repeat_finder::add(task_graph& graph, task_id id, duration now) {
  const task_traits& traits = graph[id].traits;
  open_run& run = run_of(graph, traits.source);
  const bool is_replayable = traits.weight != 0;
  if (is_replayable && run.misses != 0) watch_for_a_loop(graph, run, id);
  ++tasks_;
  if (run.ids.empty()) {
    run.began = tasks_;
    prefetch_to_read(run.shapes.data(), std::min(run.shapes.capacity(), tuning::fewest_nodes) * sizeof(member_shape));
  }
  if (!graph.new_joins().empty()) note_joins(graph, run);
  if (is_replayable && run.ignored == 0) return append(graph, run, id, now);

  if (!is_replayable && traits.is_awaited) {
    const back_edges needs = edges_of(graph, run, id);
    cut_at_wait(graph, run, {.awaited = {&id, 1}, .needs = needs});
  }
  if (!run.ids.empty() || run.was_full) cut_all(graph, run);
  if (is_replayable) graph[id].turn = ++run.added;
  if (run.ignored == 0) return;
  if (--run.ignored == 0) run.misses = 0;
}

void repeat_finder::note_wait(task_graph& graph, std::uint32_t source) {
  open_run& run = run_of(graph, source);
  cut_at_wait(graph, run, {.awaited = run.ids, .needs = back_edges::all()});
}

// Only the start of a streak counts: a loop that has had its chance, and gave no pattern, does not end a pause.
inline void repeat_finder::watch_for_a_loop(const task_graph& graph, open_run& run, task_id id) {
  std::uint32_t nearest = back_edges::reach;
  for (const task_id before : graph[id].predecessors) {
    const task_graph::node& earlier = graph[before];
    if (earlier.traits.weight != 0 && earlier.traits.source == run.source) {
      nearest = std::min(nearest, run.added - earlier.turn);
    }
  }
  orders_.add(run.order, graph[id].traits.code + nearest);
  if (run.order.streak != recurrence::telling_streak) return;
  run.ignored = 0;
  run.misses = std::min(run.misses, tuning::misses_before_a_pause - tuning::misses_for_a_new_loop);
}

inline void repeat_finder::append(task_graph& graph, open_run& run, task_id id, duration now) {
  const back_edges follows = edges_of(graph, run, id);
  task_graph::node& task = graph[id];
  if (run.trips.has_trips() && !run.was_full) trips_.add(graph, run.trips, id, run.ids.size(), now);
  if (run.loop.is_in_a_loop()) holds_.add(graph, run.loop, id, run.ids.size(), now);
  task.turn = ++run.added;
  run.ids.push_back(id);
  run.shapes.emplace_back(member_shape::of(task.traits)).follows = follows;
  run.weight += run.shapes.back().weight;

  if (task.traits.is_awaited) {
    back_edges needs;
    needs.add(1);
    needs.inherit(follows, 1);
    cut_at_wait(graph, run, {.awaited = {&id, 1}, .needs = needs});
  } else if (run.ids.size() == tuning::longest_window || run.weight >= tuning::heaviest_window) {
    cut_full(graph, run, now);
  }
}

void repeat_finder::note_joins(task_graph& graph, open_run& run) {
  for (const task_id id : graph.new_joins()) {
    if (id.slot >= joins_.size()) joins_.resize(std::max<std::size_t>(id.slot + 1, 2 * joins_.size()));
    joins_[id.slot] = {.run = &run, .made = tasks_, .turn = run.added + 1, .follows = edges_of(graph, run, id)};
  }
}

// Indirect edges count too. Which direct ones there are depends on where a slice lies, and a shape must not.
back_edges repeat_finder::edges_of(task_graph& graph, open_run& run, task_id id) {
  back_edges found;
  for (const task_id before : graph[id].predecessors) {
    const task_graph::node& earlier = graph[before];
    if (!earlier.is_join()) {
      const std::size_t distance = run.added + 1 - earlier.turn;
      if (distance - 1 >= run.ids.size() || run.ids[run.ids.size() - distance] != before) continue;
      found.add(distance);
      found.inherit(run.shapes[run.ids.size() - distance].follows, distance);
    } else if (const join_note& join = joins_[before.slot]; join.run == &run) {
      const std::size_t distance = run.added + 1 - join.turn;
      if (distance < run.ids.size()) found.inherit(join.follows, distance);
    } else if (join.made > run.began && !earlier.is_queued) {
      // Another source's join may hide edges within this run.
      cut_all(graph, run);
      run.began = tasks_;
    }
  }
  return found;
}

// A task's rarity is the distance to the last one like it, which is the same at each turn of a loop
// wherever the run began. Its token settles ties.
void repeat_finder::cut_full(task_graph& graph, open_run& run, duration now) {
  if (!run.seen) run.seen = std::make_unique<rhythm>();
  for (const member_shape& each : std::span(run.shapes).subspan(run.rarities.size())) {
    const std::uint64_t token = each.token();
    const std::uint32_t turn = ++run.seen->now;
    const std::optional<std::uint32_t> last = run.seen->last.store(token, turn);
    const std::uint32_t distance = last ? turn - *last : std::numeric_limits<std::uint32_t>::max();
    run.rarities.push_back((std::uint64_t{distance} << 32U) | (token >> 32U));
  }
  std::size_t most = run.ids.size();
  if (most > tuning::window_granule) most -= most % tuning::window_granule;
  const std::size_t count = best_cut(std::span(run.shapes).first(most), std::span(run.rarities).first(most));
  const repeat* known = cut(graph, run, count, nullptr);
  if (known != nullptr && known->is_worth_a_graph()) run.last_loop = known->shape;
  // Tasks that have ended leave no edges, so a window that was not held may have any shape, and the next a new one.
  const bool is_promising = known != nullptr ? known->rests == 0 : run.misses <= 2;
  holds_.go_on(graph, run.loop, is_promising ? run.last_loop : nullptr, run.ids.size(), now);
  run.was_full = true;
}

void repeat_finder::cut_at_wait(task_graph& graph, open_run& run, wait ending) {
  const std::uint64_t all = tasks_ - std::exchange(run.last_wait, tasks_);
  const std::uint64_t own = run.added - std::exchange(run.added_at_last_wait, run.added);
  const bool is_in_a_crowd = all > (1 + tuning::crowd) * (own + 1);
  ending.needs.trim(run.ids.size());
  ending.needs_most = 2 * ending.needs.count() >= run.ids.size();
  const bool is_held = ending.needs_most || std::ranges::any_of(run.shapes, &member_shape::is_call);
  ending.is_round_trip = is_held && !is_in_a_crowd && !run.was_full;
  cut_all(graph, run, &ending);
  if (is_in_a_crowd && run.trips.has_trips()) round_trips::forget(run.trips);
}

void repeat_finder::cut_all(task_graph& graph, open_run& run, const wait* ending) {
  run.was_full = false;
  if (run.loop.is_in_a_loop()) holds_.stop(graph, run.loop);
  if (!run.ids.empty()) cut(graph, run, run.ids.size(), ending);
}

const repeat* repeat_finder::cut(task_graph& graph, open_run& run, std::size_t count, const wait* ending) {
  const repeat* tagged = nullptr;
  trips_.release(graph, run.trips);
  const auto cut_off = static_cast<std::ptrdiff_t>(count);
  std::uint32_t weight = run.weight;
  for (const member_shape& left : std::span(run.shapes).subspan(count)) weight -= left.weight;
  const bool is_round_trip = ending != nullptr && ending->is_round_trip;
  const std::size_t fewest = is_round_trip ? tuning::fewest_awaited_nodes : tuning::fewest_nodes;
  if (count >= fewest) {
    for (std::size_t i = 0; i < count; ++i) run.shapes[i].follows.trim(i);
    if (auto known = recognise(std::span(run.shapes).first(count)); known && known->shape->nodes().size() >= fewest) {
      run.misses = run.ignored = 0;
      if (!is_round_trip || trips_.conclude(run.trips, known, ending->awaited)) {
        tagged = known.get();
        tag_windows(graph, std::span(run.ids).first(count), known, ending, weight);
      }
    } else if (count >= tuning::fewest_nodes && ++run.misses >= tuning::misses_before_a_pause) {
      run.ignored = tuning::tasks_in_a_pause;
    }
  }
  run.weight -= weight;
  run.ids.erase(run.ids.begin(), run.ids.begin() + cut_off);
  run.shapes.erase(run.shapes.begin(), run.shapes.begin() + cut_off);
  run.rarities.erase(run.rarities.begin(), run.rarities.begin() + std::min(cut_off, std::ssize(run.rarities)));
  return tagged;
}

// A replay ends as a whole, and a wait must not last for tasks that it does not need. So a window keeps those that it
// needs or the others, whichever are more. With calls, both are worth a graph.
void repeat_finder::tag_windows(task_graph& graph, std::span<const task_id> members, const std::shared_ptr<repeat>& of,
                                const wait* ending, std::uint32_t weight) {
  const bool needs_most = ending == nullptr || ending->needs_most;
  for (const bool keeps_needed : {true, false}) {
    if (keeps_needed != needs_most && (ending == nullptr || !of->shape->has_calls())) continue;
    window& made = tag(graph, members, of, ending, keeps_needed);
    made.weight = weight;
    made.is_round_trip = ending != nullptr && ending->is_round_trip;
  }
}

void repeat_finder::release_overdue(task_graph& graph, duration now) {
  trips_.release_overdue(graph, now);
  holds_.release_overdue(graph, now);
}

std::optional<duration> repeat_finder::deadline() const {
  const std::optional<duration> trip = trips_.deadline();
  const std::optional<duration> loop = holds_.deadline();
  return trip && loop ? std::min(trip, loop) : (trip ? trip : loop);
}

std::shared_ptr<repeat> repeat_finder::recognise(std::span<const member_shape> shapes) {
  const std::uint64_t hash = hash_of(shapes);
  ++cuts_;
  for (const std::shared_ptr<repeat>& known : repeats_) {
    if (known->hash != hash || !std::ranges::equal(known->shape->members(), shapes)) continue;
    known->last_seen = cuts_;
    ++known->sightings;
    return known;
  }

  const auto is_recent = [this](std::uint64_t when) { return cuts_ - when <= tuning::pattern_memory; };
  if (const auto last = first_sightings_.store(hash, cuts_); !last || !is_recent(*last)) return nullptr;
  // Only a pattern that has fallen out of use makes room: more shapes than fit must not evict each other.
  if (repeats_.size() == tuning::most_patterns) {
    const auto oldest = std::ranges::min_element(repeats_, {}, [](const auto& each) { return each->last_seen; });
    if (is_recent((*oldest)->last_seen)) return nullptr;
    repeats_.erase(oldest);
  }
  return repeats_.emplace_back(std::make_shared<repeat>(
      repeat{.shape = std::make_shared<pattern>(shapes), .hash = hash, .last_seen = cuts_, .sightings = 2}));
}

// If all the members that it keeps have started, the window stays vacant.
repeat_finder::window& repeat_finder::tag(task_graph& graph, std::span<const task_id> members,
                                          const std::shared_ptr<repeat>& of, const wait* ending, bool keeps_needed) {
  if (vacant_.empty()) {
    vacant_.push_back(static_cast<window_index>(windows_.size()));
    windows_.emplace_back();
  }
  window& made = windows_[vacant_.back()];
  made.members.assign(members.begin(), members.end());
  made.kept = members.size();
  made.misses = 0;
  for (std::size_t i = 0; ending != nullptr && i < members.size(); ++i) {
    if (ending->needs.has(members.size() - i) == keeps_needed) continue;
    made.members[i] = {};
    --made.kept;
  }
  for (const task_id id : made.members) {
    if (!graph.is_unstarted(id)) continue;
    graph[id].window = vacant_.back();
    ++made.unstarted;
  }
  if (made.unstarted != 0) {
    made.of = of;
    vacant_.pop_back();
  }
  return made;
}

void repeat_finder::untag(task_graph::node& task) {
  const window_index which = std::exchange(task.window, no_window);
  if (--windows_[which].unstarted != 0) return;
  windows_[which].of.reset();
  vacant_.push_back(which);
}

void repeat_finder::untag_all(task_graph& graph, window_index which) {
  for (const task_id id : windows_[which].members) {
    if (graph.is_unfinished(id) && graph[id].window == which) untag(graph[id]);
  }
}

}  // namespace sluice::detail::schedule
