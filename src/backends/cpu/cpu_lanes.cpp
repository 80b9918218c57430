#include "backends/cpu/cpu_lanes.hpp"

#include <algorithm>

#include "base/host_reserve.hpp"
#include "base/site.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

namespace {

struct counters_in_place {
  static bool load(const bool* done) { return *done; }
  static void clear(bool* done) { *done = false; }
  static void store(index_t* step, index_t value) { *step = value; }
};

}  // namespace

void share_out(index_t count, void (*piece)(const void*, index_t), const void* context) {
  if (thread_pool* pool = thread_pool::of_this_thread(); pool != nullptr && count > 1) {
    return pool->share_out(count, piece, context, reinterpret_cast<const void*>(piece));
  }
  for (index_t i = 0; i < count; ++i) piece(context, i);
}

cpu_lanes::cpu_lanes(int lanes, int threads, backend_listener& listener)
    : listener_(listener), lanes_(static_cast<std::size_t>(lanes)), pool_(threads, lanes_.size()) {
  for (std::size_t k = 0; k < lanes_.size(); ++k) {
    lanes_[k].owner = this;
    lanes_[k].slot = k;
  }
}

void cpu_lanes::run(schedule::lane_index lane, std::span<task* const> tasks) {
  push(lane, {.what = tasks.front()->op->is_loop ? step::kind::loop : step::kind::run,
              .first = tasks.front(),
              .rest = {tasks.begin() + 1, tasks.end()}});
}

void cpu_lanes::replay(schedule::lane_index lane, const schedule::pattern& shape, std::span<task* const> tasks) {
  std::vector<step> levels(static_cast<std::size_t>(shape.nodes().back().depth) + 1);
  for (const schedule::pattern::node& each : shape.nodes()) {
    for (const std::size_t member : each.members) {
      if (tasks[member] != nullptr) levels[static_cast<std::size_t>(each.depth)].add(tasks[member]);
    }
  }
  queue& own = lanes_[static_cast<std::size_t>(lane)];
  std::unique_lock lock(mutex_);
  for (step& each : levels) own.steps.push_back(std::move(each));
  advance_from(own, lock);
}

void cpu_lanes::record_event(schedule::lane_index lane, schedule::position at) {
  push(lane, {.what = step::kind::record, .at = at});
}

void cpu_lanes::wait(schedule::lane_index lane, schedule::lane_index other, schedule::position event) {
  push(lane, {.what = step::kind::wait, .other = other, .at = event});
}

schedule::position cpu_lanes::reached(schedule::lane_index lane) const {
  return lanes_[static_cast<std::size_t>(lane)].reached.load(std::memory_order_acquire);
}

std::shared_ptr<lane_stamp> cpu_lanes::stamp(schedule::lane_index lane) {
  auto made = std::make_shared<moment>();
  {
    const std::scoped_lock lock(mutex_);
    lanes_[static_cast<std::size_t>(lane)].stamps.push_back(made);
  }
  push(lane, {.what = step::kind::stamp});
  return made;
}

void cpu_lanes::await(schedule::lane_index lane) {
  const auto is_idle = [&] {
    const std::scoped_lock lock(mutex_);
    return lanes_[static_cast<std::size_t>(lane)].steps.empty();
  };
  while (!is_idle()) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

void cpu_lanes::settle() {
  for (schedule::lane_index lane = 0; lane < std::ssize(lanes_); ++lane) await(lane);
}

void cpu_lanes::run_here(const task& kernel) {
  constexpr index_t most_pieces = 1024;
  const index_t piece = divide_up(kernel.items, most_pieces);
  const auto run_one = [&](index_t i) {
    kernel.code->on_cpu(kernel.arguments, i * piece, std::min((i + 1) * piece, kernel.items));
  };
  const body_scope scope(nullptr, nullptr, false);
  pool_.share_out(
      divide_up(kernel.items, piece),
      [](const void* context, index_t i) { (*static_cast<decltype(run_one)*>(context))(i); }, &run_one,
      static_cast<const void*>(&kernel.code->entry));
}

void cpu_lanes::push(schedule::lane_index lane, step next) {
  queue& own = lanes_[static_cast<std::size_t>(lane)];
  std::unique_lock lock(mutex_);
  own.steps.push_back(std::move(next));
  if (own.steps.size() == 1) advance_from(own, lock);
}

void cpu_lanes::end_step(queue& lane) {
  prefetch_to_write(&mutex_);
  prefetch_to_write(&lane.steps, 2 * cache_line);
  std::unique_lock lock(mutex_);
  lane.is_running = false;
  lane.steps.pop_front();
  advance_from(lane, lock);
}

// Starts what can start. Only an event can let another lane go on. Unlocks.
void cpu_lanes::advance_from(queue& first, std::unique_lock<adaptive_mutex>& lock) {
  const bool passed_event = advance(first);
  if (!first.is_running) pool_.vacate(first.slot);
  for (bool again = passed_event; again;) {
    again = false;
    for (queue& lane : lanes_) again = advance(lane) || again;
  }
  lock.unlock();
  if (passed_event) listener_.lane_moved();
}

void cpu_lanes::take_stamp(queue& lane) {
  lane.stamps.front()->time = clock::now();
  lane.stamps.pop_front();
}

bool cpu_lanes::advance(queue& lane) {
  bool passed_event = false;
  while (!lane.is_running && !lane.steps.empty()) {
    const step& next = lane.steps.front();
    if (next.what == step::kind::record) {
      lane.reached.store(next.at, std::memory_order_release);
      passed_event = true;
    } else if (next.what == step::kind::stamp) {
      take_stamp(lane);
    } else if (next.what == step::kind::loop) {
      if (continue_loop(lane)) continue;
    } else if (next.what == step::kind::wait ? reached(next.other) < next.at : start(lane)) {
      break;
    }
    lane.steps.pop_front();
  }
  return passed_event;
}

// Puts the loop's next member in front of it, so that other lanes have their turn in between.
bool cpu_lanes::continue_loop(queue& lane) {
  task& loop = *lane.steps.front().first;
  if (!lane.loop) {
    lane.loop.emplace(loop_plan::of(loop));
    lane.has_loop_failed = !listener_.admit(loop);
  }
  task* member = lane.has_loop_failed ? nullptr : lane.loop->next(counters_in_place{});
  if (member == nullptr) {
    lane.loop.reset();
    return false;
  }
  lane.steps.push_front({.first = member, .within = &loop});
  return true;
}

bool cpu_lanes::start(queue& lane) {
  const step& next = lane.steps.front();
  const auto is_admitted = [&](task* each) {
    return each != nullptr && (next.within != nullptr || listener_.admit(*each));
  };
  thread_pool::item_range range;
  if (next.rest.empty()) {
    if (!is_admitted(next.first)) return false;
    lane.only = {.of = next.first, .end = next.first->items};
    range = {.run = next.first->code->on_cpu, .context = next.first->arguments, .items = next.first->items};
  } else {
    range = {.run = &queue::run_parts, .context = &lane};
    lane.parts.clear();
    if (is_admitted(next.first)) lane.parts.push_back({.of = next.first, .end = range.items = next.first->items});
    for (task* each : next.rest) {
      if (is_admitted(each)) lane.parts.push_back({.of = each, .end = range.items += each->items});
    }
  }
  if (range.items == 0) return false;
  if (lane.steps.size() > 1) range.next_task = lane.steps[1].first;
  if (lane.steps.size() > 3) range.next_line = &lane.steps[3];
  lane.is_running = true;
  pool_.start(lane.slot, lane, range, next.first->code);
  return true;
}

void cpu_lanes::queue::run_parts(const void* lane, index_t first, index_t last) {
  auto& self = *static_cast<queue*>(const_cast<void*>(lane));
  auto next = std::ranges::partition_point(self.parts, [&](const part& each) { return each.end <= first; });
  for (index_t at = first; at < last; at = next++->end) {
    const task& body = *next->of;
    const index_t begin = next->end - body.items;
    try {
      body.code->on_cpu(body.arguments, at - begin, std::min(last, next->end) - begin);
    } catch (...) {
      self.owner->fail(self, *next);
    }
  }
}

void cpu_lanes::fail(queue& lane, part& failed) {
  const must_allocate throughout;
  const std::scoped_lock lock(mutex_);
  if (std::exchange(failed.has_failed, true)) return;
  task* loop = lane.steps.front().within;
  if (loop == nullptr) return listener_.fail(*failed.of, current_cause());
  listener_.fail(*loop, describe(*failed.of) + " failed: " + current_cause());
  lane.has_loop_failed = true;
}

}  // namespace sluice::detail
