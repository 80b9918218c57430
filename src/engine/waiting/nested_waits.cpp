#include "engine/waiting/nested_waits.hpp"

#include "engine/waiting/nested_wait.hpp"

namespace sluice::detail {

using schedule::task_id;

namespace {

/// Without those that no wait could hold up.
std::vector<task_id> needs_of(const schedule::task_graph& graph, task_id id, schedule::task_id_set& seen) {
  std::vector<task_id> needs = graph.ancestry(id, seen);
  std::erase_if(needs, [&](task_id each) {
    return graph[each].is_queued || graph[each].traits.where == schedule::executor::device;
  });
  return needs;
}

void note_needed(task& needed, const std::shared_ptr<remote_needs>& by) {
  if (needed.op->note_needed != nullptr) needed.op->note_needed(needed, by);
}

void note_needed(const schedule::task_graph& graph, std::span<const task_id> needs,
                 const std::shared_ptr<remote_needs>& by) {
  for (const task_id each : needs) note_needed(*static_cast<task*>(graph[each].payload), by);
}

}  // namespace

bool try_extend_wait(const std::shared_ptr<remote_needs>& wait, const core& runtime, const schedule::task_graph& graph,
                     task_id needed) {
  schedule::task_id_set* seen = wait->seen_in(runtime);
  if (seen == nullptr) return true;
  const std::vector<task_id> needs = needs_of(graph, needed, *seen);
  if (!wait->try_add(runtime, needs)) {
    seen->clear();  // Another copy may follow the same tasks
    return false;
  }
  note_needed(graph, needs, wait);
  return true;
}

bool nested_waits::refuse(waiter& body) {
  body.failure = "the wait could never end: its data depends on the task that waits, " + describe(*body.nested->inside);
  body.was_refused = true;
  return false;
}

void nested_waits::accept(task& waking) {
  waking.is_cancelled = !try_begin(waking);
  scheduler_.end(waking.id);
  if (!waking.is_cancelled) return;
  waiter& body = *std::exchange(waking.wakes, nullptr);
  body.loses_data != nullptr ? give_up_data(waking, body) : wakeups_.add(body);
}

bool nested_waits::try_begin(task& waking) {
  waiter& body = *waking.wakes;
  nested_wait& wait = *body.nested;
  schedule::task_id_set seen;
  wait.needs = needs_of(graph_, waking.id, seen);
  if (!try_enter_wait(wait)) return refuse(body);
  note_needed(graph_, wait.needs, wait.remote);
  if (!wait.can_help) return true;
  for (const task_id id : wait.needs) {
    task& needed = task_of(id);
    if (!needed.op->is_host_call() || needed.helper != nullptr) continue;
    needed.helper = &body;
    if (graph_[id].has_started) note_ready(needed);
  }
  return true;
}

bool nested_waits::try_begin_drain(waiter& body, std::uint64_t epoch) {
  body.nested->drains = epoch;
  if (!try_enter_wait(*body.nested)) return refuse(body);
  for (void* each : graph_.payloads()) note_needed(*static_cast<task*>(each), body.nested->remote);
  std::erase_if(drains_, [](const auto& each) { return each.second.expired(); });
  drains_.emplace_back(epoch, body.nested->remote);
  return true;
}

void nested_waits::note_late_need(task& child) const {
  for (const auto& [epoch, drain] : drains_) {
    if (const std::shared_ptr<remote_needs> wait = drain.lock(); wait && child.epoch <= epoch) note_needed(child, wait);
  }
}

// Tasks that have not started on the data never will. The body waits for the others, where they can end meanwhile.
void nested_waits::give_up_data(const task& refused, waiter& body) {
  storage& memory = *refused.accesses().front().memory;
  failures_.abandon(memory, body.loses_data + (", as " + body.failure));
  nested_wait& wait = *body.nested;
  wait.needs = graph_.ancestry(refused.id);
  std::erase_if(wait.needs, [&](task_id id) {
    const auto uses_it = [&](const access& used) { return used.memory == &memory; };
    return !graph_[id].has_started || std::ranges::none_of(task_of(id).accesses(), uses_it);
  });
  enter_wait_without_cycles(wait);
  note_needed(graph_, wait.needs, wait.remote);

  task& last = *make_task(refused.at, operations::signal);
  last.wakes = &body;
  recycler_.open(last);
  last.id = scheduler_.begin(last.traits(), &last);
  for (const task_id each : wait.needs) scheduler_.follow(last.id, each);
  scheduler_.end(last.id);
}

void nested_waits::note_ready(task& next) {
  next.helper->nested->offered.push_back(next.id);
  with_news_.push_back(next.helper);
}

bool nested_waits::note_end(task& done) {
  nested_wait& wait = *done.helper->nested;
  if (wait.given != &done) return false;
  wait.given = nullptr;
  with_news_.push_back(done.helper);
  return true;
}

void nested_waits::hand_out(clock::time_point now) {
  if (!is_helping_) {
    with_news_.clear();
    is_helping_ = workers_.needs_help();
    if (!is_helping_) return;
    for (void* each : graph_.payloads()) {
      if (waiter* helper = static_cast<task*>(each)->helper) with_news_.push_back(helper);
    }
  }
  for (waiter* body : with_news_) {
    nested_wait& wait = *body->nested;
    for (; wait.given == nullptr && !wait.offered.empty(); wait.offered.pop_back()) {
      const task_id id = wait.offered.back();
      if (!graph_.is_unfinished(id) || !workers_.try_withdraw(task_of(id), now)) continue;
      wait.given = &task_of(id);
      wakeups_.add(*body);
    }
  }
  with_news_.clear();
}

}  // namespace sluice::detail
