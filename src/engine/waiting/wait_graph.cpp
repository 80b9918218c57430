#include "engine/waiting/wait_graph.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace sluice::detail {

namespace {

struct key_hash {
  std::size_t operator()(const task_key& key) const { return std::hash<const core*>()(key.owner) + key.id.slot; }
};

struct wait_graph {
  struct blocked_body {
    const blocking_wait* in;
    std::uint64_t epoch;
  };

  /// Whether `from` needs a body that `goal` blocks.
  [[nodiscard]] bool leads_to(const blocking_wait& from, const blocking_wait& goal) const {
    std::unordered_set<const blocking_wait*> seen;
    std::vector<const blocking_wait*> open{&from};
    const auto follow = [&](const blocked_body& needed) {
      if (seen.insert(needed.in).second) open.push_back(needed.in);
    };
    while (!open.empty() && !seen.contains(&goal)) {
      const blocking_wait& next = *open.back();
      open.pop_back();
      for (const schedule::task_id id : next.needs) {
        if (const auto found = bodies.find({.owner = next.on, .id = id}); found != bodies.end()) follow(found->second);
      }
      if (!next.drains) continue;
      for (const auto& [key, body] : bodies) {
        if (key.owner == next.on && body.epoch <= *next.drains) follow(body);
      }
    }
    return seen.contains(&goal);
  }

  void add(const blocking_wait& wait) {
    for (const blocking_wait::body& each : wait.blocked) bodies[each.of] = {.in = &wait, .epoch = each.epoch};
  }
  void remove(const blocking_wait& wait) {
    for (const blocking_wait::body& each : wait.blocked) bodies.erase(each.of);
  }

  std::mutex mutex;
  std::unordered_map<task_key, blocked_body, key_hash> bodies;
};

wait_graph& waits() {
  static auto* const all = new wait_graph;
  return *all;
}

}  // namespace

bool try_enter_wait(const blocking_wait& wait) {
  wait_graph& all = waits();
  const std::scoped_lock lock(all.mutex);
  all.add(wait);
  if (!all.leads_to(wait, wait)) return true;
  all.remove(wait);
  return false;
}

void enter_wait_without_cycles(blocking_wait& wait) {
  wait_graph& all = waits();
  const std::scoped_lock lock(all.mutex);
  all.add(wait);
  std::vector<schedule::task_id> kept;
  for (const schedule::task_id id : wait.needs) {
    if (!all.leads_to({.blocked = {}, .on = wait.on, .needs = {id}, .drains = {}}, wait)) kept.push_back(id);
  }
  wait.needs = std::move(kept);
}

void leave_wait(const blocking_wait& wait) {
  const std::scoped_lock lock(waits().mutex);
  waits().remove(wait);
}

std::mutex& wait_graph_mutex() { return waits().mutex; }

void clear_wait_graph_locked() { waits().bodies.clear(); }

}  // namespace sluice::detail
