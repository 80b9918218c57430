#include "engine/waiting/wait_graph.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace sluice::detail {

struct wait_graph {
  struct key_hash {
    std::size_t operator()(const task_key& key) const { return std::hash<const core*>()(key.owner) + key.id.slot; }
  };

  struct blocked_body {
    const blocking_wait* in;
    std::uint64_t epoch;
  };

  static wait_graph& all() {
    static auto* const one = new wait_graph;
    return *one;
  }

  /// Whether `from` needs a body that `goal` blocks.
  [[nodiscard]] bool leads_to(const blocking_wait& from, const blocking_wait& goal) const {
    std::unordered_set<const blocking_wait*> seen;
    std::vector<const blocking_wait*> open{&from};
    const auto follow = [&](const blocked_body& needed) {
      if (seen.insert(needed.in).second) open.push_back(needed.in);
    };
    const auto follow_task = [&](const task_key& needed) {
      if (const auto found = bodies.find(needed); found != bodies.end()) follow(found->second);
    };
    while (!open.empty() && !seen.contains(&goal)) {
      const blocking_wait& next = *open.back();
      open.pop_back();
      for (const schedule::task_id id : next.needs) follow_task({.owner = next.on, .id = id});
      if (next.remote) std::ranges::for_each(next.remote->tasks_, follow_task);
      if (!next.drains) continue;
      for (const auto& [key, body] : bodies) {
        if (key.owner == next.on && body.epoch <= *next.drains) follow(body);
      }
    }
    return seen.contains(&goal);
  }

  [[nodiscard]] bool leads_to(const core* on, std::span<const schedule::task_id> needs,
                              const blocking_wait& goal) const {
    return leads_to({.blocked = {}, .on = on, .needs = {needs.begin(), needs.end()}, .drains = {}, .remote = {}}, goal);
  }

  void add(blocking_wait& wait) {
    wait.remote = std::make_shared<remote_needs>(wait);
    for (const blocking_wait::body& each : wait.blocked) bodies[each.of] = {.in = &wait, .epoch = each.epoch};
  }
  void remove(const blocking_wait& wait) {
    if (wait.remote) wait.remote->of_ = nullptr;
    for (const blocking_wait::body& each : wait.blocked) bodies.erase(each.of);
  }

  std::mutex mutex;
  std::unordered_map<task_key, blocked_body, key_hash> bodies;
};

schedule::task_id_set* remote_needs::seen_in(const core& runtime) {
  const std::scoped_lock lock(wait_graph_mutex());
  return of_ != nullptr ? &seen_[&runtime] : nullptr;
}

bool remote_needs::try_add(const core& runtime, std::span<const schedule::task_id> needs) {
  const std::scoped_lock lock(wait_graph_mutex());
  if (of_ != nullptr && wait_graph::all().leads_to(&runtime, needs, *of_)) return false;
  for (const schedule::task_id id : needs) tasks_.push_back({.owner = &runtime, .id = id});
  return true;
}

bool try_enter_wait(blocking_wait& wait) {
  wait_graph& all = wait_graph::all();
  const std::scoped_lock lock(all.mutex);
  all.add(wait);
  if (!all.leads_to(wait, wait)) return true;
  all.remove(wait);
  return false;
}

void enter_wait_without_cycles(blocking_wait& wait) {
  wait_graph& all = wait_graph::all();
  const std::scoped_lock lock(all.mutex);
  all.add(wait);
  std::vector<schedule::task_id> kept;
  for (const schedule::task_id id : wait.needs) {
    if (!all.leads_to(wait.on, {&id, 1}, wait)) kept.push_back(id);
  }
  wait.needs = std::move(kept);
}

void leave_wait(const blocking_wait& wait) {
  const std::scoped_lock lock(wait_graph_mutex());
  wait_graph::all().remove(wait);
}

std::mutex& wait_graph_mutex() { return wait_graph::all().mutex; }

void clear_wait_graph_locked() { wait_graph::all().bodies.clear(); }

}  // namespace sluice::detail
