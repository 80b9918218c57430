#include "schedule/repeat_finder.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace sluice::detail::schedule {

static_assert(tuning::longest_stretch < back_edges::reach);

void repeat_finder::add(task_graph& graph, task_id id) {
  task_graph::node& task = graph[id];
  open_run& run = runs_[task.traits.source % tuning::watched_sources];
  const bool is_replayable = task.traits.weight != 0;
  if (run.source != task.traits.source || !is_replayable || run.ignored != 0) cut(graph, run, run.notes.size());
  if (std::exchange(run.source, task.traits.source) != task.traits.source) run.misses = run.ignored = 0;
  if (run.ignored != 0) {
    --run.ignored;
    return;
  }
  if (!is_replayable) return;

  task.turn = ++run.added;
  member_shape& shape = run.shapes.emplace_back(member_shape::of(task.traits));
  for (const task_id before : task.predecessors) {
    const std::size_t distance = task.turn - graph[before].turn;
    if (distance - 1 < run.notes.size() && run.notes[run.notes.size() - distance].id == before) {
      shape.follows.add(distance);
    }
  }
  run.notes.push_back({.id = id, .weight = task.traits.weight});
  run.weight += task.traits.weight;

  if (task.traits.is_awaited) {
    cut(graph, run, run.notes.size());
  } else if (run.notes.size() == tuning::longest_stretch || run.weight >= tuning::heaviest_stretch) {
    cut(graph, run, best_cut(run));
  }
}

// A task's rarity is the distance to the last one like it, which is the same at each turn of a loop
// wherever the run began. Its token settles ties, and then the later place wins.
std::size_t repeat_finder::best_cut(open_run& run) {
  if (!run.seen) run.seen = std::make_unique<rhythm>();
  for (; run.rated < run.notes.size(); ++run.rated) {
    const std::uint64_t token = run.shapes[run.rated].token();
    const std::uint32_t now = ++run.seen->now;
    const std::optional<std::uint32_t> last = run.seen->last.store(token, now);
    const std::uint32_t distance = last ? now - *last : std::numeric_limits<std::uint32_t>::max();
    run.notes[run.rated].rarity = (std::uint64_t{distance} << 32U) | (token >> 32U);
  }
  std::size_t best = run.notes.size() / 4;
  for (std::size_t i = best + 1; i < run.notes.size(); ++i) {
    if (run.notes[i].rarity >= run.notes[best].rarity) best = i;
  }
  return best + 1;
}

void repeat_finder::cut(task_graph& graph, open_run& run, std::size_t count) {
  if (count == 0) return;
  if (count >= tuning::fewest_nodes) {
    for (std::size_t i = 0; i < count; ++i) run.shapes[i].follows.trim(i);
    if (auto known = recognise(std::span(run.shapes).first(count))) {
      tag(graph, std::span(run.notes).first(count), std::move(known));
      run.misses = 0;
    } else if (++run.misses == tuning::misses_before_a_pause) {
      run.misses = 0;
      run.ignored = tuning::tasks_in_a_pause;
    }
  }
  for (const note& each : std::span(run.notes).first(count)) run.weight -= each.weight;
  run.notes.erase(run.notes.begin(), run.notes.begin() + static_cast<std::ptrdiff_t>(count));
  run.shapes.erase(run.shapes.begin(), run.shapes.begin() + static_cast<std::ptrdiff_t>(count));
  run.rated -= std::min(run.rated, static_cast<std::uint32_t>(count));
}

std::shared_ptr<repeat_finder::repeat> repeat_finder::recognise(std::span<const member_shape> shapes) {
  const std::uint64_t hash = hash_of(shapes);
  ++cuts_;
  for (const std::shared_ptr<repeat>& known : repeats_) {
    if (known->hash != hash || !std::ranges::equal(known->shape->members(), shapes)) continue;
    known->last_seen = cuts_;
    ++known->sightings;
    return known->shape->nodes().size() >= tuning::fewest_nodes ? known : nullptr;
  }

  const auto is_recent = [this](std::uint64_t when) { return cuts_ - when <= tuning::pattern_memory; };
  if (const auto last = first_sightings_.store(hash, cuts_); !last || !is_recent(*last)) return nullptr;
  // Only a pattern that has fallen out of use makes room: more shapes than fit must not evict each other.
  if (repeats_.size() == tuning::most_patterns) {
    const auto oldest = std::ranges::min_element(repeats_, {}, [](const auto& each) { return each->last_seen; });
    if (is_recent((*oldest)->last_seen)) return nullptr;
    repeats_.erase(oldest);
  }
  const auto& made = repeats_.emplace_back(std::make_shared<repeat>(
      repeat{.shape = std::make_shared<pattern>(shapes), .hash = hash, .last_seen = cuts_, .sightings = 2}));
  return made->shape->nodes().size() >= tuning::fewest_nodes ? made : nullptr;
}

void repeat_finder::tag(task_graph& graph, std::span<const note> notes, std::shared_ptr<repeat> of) {
  if (vacant_.empty()) {
    vacant_.push_back(static_cast<stretch_index>(stretches_.size()));
    stretches_.emplace_back();
  }
  stretch& made = stretches_[vacant_.back()];
  made.members.clear();
  made.misses = 0;
  for (const note& each : notes) {
    made.members.push_back(each.id);
    if (!graph.is_unstarted(each.id)) continue;
    graph[each.id].stretch = vacant_.back();
    ++made.unstarted;
  }
  if (made.unstarted == 0) return;
  made.of = std::move(of);
  vacant_.pop_back();
}

void repeat_finder::untag(task_graph::node& task) {
  const stretch_index which = std::exchange(task.stretch, no_stretch);
  if (--stretches_[which].unstarted != 0) return;
  stretches_[which].of.reset();
  vacant_.push_back(which);
}

void repeat_finder::untag_all(task_graph& graph, stretch_index which) {
  for (const task_id id : stretches_[which].members) {
    if (graph.is_unstarted(id)) untag(graph[id]);
  }
}

}  // namespace sluice::detail::schedule
