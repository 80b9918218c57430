#include "backends/cpu/cpu_lanes.hpp"

#include <algorithm>

#include "base/host_reserve.hpp"
#include "base/site.hpp"
#include "base/threads.hpp"
#include "base/tuning.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

namespace {

// A piece should be worth waking a thread for, and short enough for other lanes to get their turn.
constexpr double shortest_piece_ns = 20e3;
constexpr double longest_piece_ns = 1e6;
constexpr double pieces_per_thread = 4;
constexpr index_t vector_run = 64;

index_t piece_for(index_t items, std::optional<double> item_ns) {
  const auto total = static_cast<double>(items);
  double piece = total / (pieces_per_thread * usable_cores());
  if (item_ns) piece = std::clamp(piece, shortest_piece_ns / *item_ns, longest_piece_ns / *item_ns);
  const auto whole = static_cast<index_t>(std::clamp(piece, 1.0, total));
  return whole > 8 * vector_run ? divide_up(whole, vector_run) * vector_run : whole;
}

struct counters_in_place {
  static bool load(const bool* done) { return *done; }
  static void clear(bool* done) { *done = false; }
  static void store(index_t* step, index_t value) { *step = value; }
};

constinit thread_local cpu_lanes* lanes_served = nullptr;

}  // namespace

void share_out(index_t count, void (*piece)(const void*, index_t), const void* context) {
  if (count > 1 && lanes_served != nullptr) return lanes_served->share_out(count, piece, context);
  for (index_t i = 0; i < count; ++i) piece(context, i);
}

cpu_lanes::cpu_lanes(int lanes, backend_listener& listener)
    : listener_(listener), lanes_(static_cast<std::size_t>(lanes)) {
  threads_.reserve(static_cast<std::size_t>(usable_cores()));
  try {
    while (std::ssize(threads_) < usable_cores()) threads_.push_back(start_thread("sluice-cpu", [this] { serve(); }));
  } catch (...) {
    stop();
    throw;
  }
}

cpu_lanes::~cpu_lanes() { stop(); }

void cpu_lanes::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void cpu_lanes::run(schedule::lane_index lane, std::span<task* const> tasks) {
  step next;
  if (tasks.front()->op->is_loop) next.what = step::kind::loop;
  next.parts.reserve(tasks.size());
  for (task* each : tasks) next.parts.push_back({.of = each, .end = 0, .has_failed = false});
  push(lane, std::move(next));
}

void cpu_lanes::replay(schedule::lane_index lane, const schedule::pattern& shape, std::span<task* const> tasks) {
  std::vector<step> levels(static_cast<std::size_t>(shape.nodes().back().depth) + 1);
  for (const schedule::pattern::node& each : shape.nodes()) {
    for (const std::size_t member : each.members) {
      if (tasks[member] == nullptr) continue;
      levels[static_cast<std::size_t>(each.depth)].parts.push_back(
          {.of = tasks[member], .end = 0, .has_failed = false});
    }
  }
  std::unique_lock lock(mutex_);
  for (step& each : levels) lanes_[static_cast<std::size_t>(lane)].steps.push_back(std::move(each));
  advance(lock, 0);
}

void cpu_lanes::record_event(schedule::lane_index lane, schedule::position at) {
  push(lane, {.what = step::kind::record, .at = at, .parts = {}});
}

void cpu_lanes::wait(schedule::lane_index lane, schedule::lane_index other, schedule::position event) {
  push(lane, {.what = step::kind::wait, .other = other, .at = event, .parts = {}});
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
  push(lane, {.what = step::kind::stamp, .parts = {}});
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
  const index_t piece = piece_for(kernel.items, std::nullopt);
  const auto run_one = [&](index_t i) {
    kernel.code->on_cpu(kernel.arguments, i * piece, std::min((i + 1) * piece, kernel.items));
  };
  const body_scope scope(nullptr, nullptr, false);
  share_out(
      divide_up(kernel.items, piece),
      [](const void* context, index_t i) { (*static_cast<decltype(run_one)*>(context))(i); }, &run_one);
}

void cpu_lanes::push(schedule::lane_index lane, step next) {
  std::unique_lock lock(mutex_);
  std::deque<step>& steps = lanes_[static_cast<std::size_t>(lane)].steps;
  steps.push_back(std::move(next));
  if (steps.size() == 1) advance(lock, 0);
}

// Starts what can start, and wakes threads for it beyond the caller's `own_threads`. Unlocks.
void cpu_lanes::advance(std::unique_lock<adaptive_mutex>& lock, index_t own_threads) {
  bool passed_event = false;
  for (bool again = true; again;) {
    again = false;
    for (queue& lane : lanes_) again = advance(lane) || again;
    passed_event = passed_event || again;
  }
  const index_t wanted = std::min(open_pieces_ - spinners_ - own_threads, sleepers_);
  lock.unlock();
  if (wanted > 2) {
    has_work_.notify_all();
  } else {
    for (index_t woken = 0; woken < wanted; ++woken) has_work_.notify_one();
  }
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
  task& loop = *lane.steps.front().parts.front().of;
  if (!lane.loop) {
    lane.loop.emplace(loop_plan::of(loop));
    lane.has_loop_failed = !listener_.admit(loop);
  }
  task* member = lane.has_loop_failed ? nullptr : lane.loop->next(counters_in_place{});
  if (member == nullptr) {
    lane.loop.reset();
    return false;
  }
  lane.steps.push_front({.parts = {{.of = member, .end = 0, .has_failed = false}}, .within = &loop});
  return true;
}

bool cpu_lanes::start(queue& lane) {
  std::vector<part>& parts = lane.steps.front().parts;
  if (lane.steps.front().within == nullptr) {
    std::erase_if(parts, [this](const part& each) { return !listener_.admit(*each.of); });
  }
  if (parts.empty()) return false;
  lane.items = 0;
  for (part& each : parts) each.end = lane.items += each.of->items;
  const kernel_code* code = parts.front().of->code;
  const item_time& known = time_of(code);
  lane.piece = piece_for(lane.items, known.code == code ? std::optional(known.nanoseconds) : std::nullopt);
  lane.claimed = lane.finished = 0;
  lane.is_running = true;
  open_pieces_ += divide_up(lane.items, lane.piece);
  return true;
}

cpu_lanes::item_time& cpu_lanes::time_of(const kernel_code* code) {
  return times_[reinterpret_cast<std::uintptr_t>(code) % times_.size()];
}

void cpu_lanes::serve() {
  const body_scope scope(nullptr, nullptr, false);
  lanes_served = this;
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (open_pieces_ == 0) {
      ++spinners_;
      lock.unlock();
      spin_until(tuning::worker_spin, [this] { return open_pieces_.load(std::memory_order_relaxed) > 0; });
      lock.lock();
      --spinners_;
      ++sleepers_;
      has_work_.wait(lock, [this] { return stopping_ || open_pieces_ > 0; });
      --sleepers_;
      continue;
    }
    turn_ = (turn_ + 1) % (lanes_.size() + 1);
    if (turn_ == lanes_.size()) {
      if (!parallel_fors_.empty()) run_piece(lock, *parallel_fors_.front());
    } else if (queue& lane = lanes_[turn_]; lane.is_running && lane.claimed < lane.items) {
      run_piece(lock, lane);
    }
  }
}

void cpu_lanes::share_out(index_t count, void (*piece)(const void*, index_t), const void* context) {
  parallel_for shared{.piece = piece, .context = context, .count = count, .thrown = nullptr};
  std::unique_lock lock(mutex_);
  parallel_fors_.push_back(&shared);
  open_pieces_ += count;
  advance(lock, 1);
  lock.lock();
  while (shared.claimed < count) run_piece(lock, shared);
  lock.unlock();
  while (!spin_until(tuning::waiter_spin, [&] { return shared.finished == count; })) {
    std::this_thread::sleep_for(tuning::waiter_spin);
  }
  if (shared.thrown) std::rethrow_exception(shared.thrown);
}

void cpu_lanes::run_piece(std::unique_lock<adaptive_mutex>& lock, parallel_for& shared) {
  const index_t mine = shared.claimed++;
  if (shared.claimed == shared.count) std::erase(parallel_fors_, &shared);
  --open_pieces_;
  lock.unlock();
  try {
    const must_allocate users_code(false);
    shared.piece(shared.context, mine);
  } catch (...) {
    const std::scoped_lock guard(mutex_);
    if (!shared.thrown) shared.thrown = std::current_exception();
  }
  ++shared.finished;
  lock.lock();
}

void cpu_lanes::run_piece(std::unique_lock<adaptive_mutex>& lock, queue& lane) {
  step& running = lane.steps.front();
  const index_t first = lane.claimed;
  const index_t last = lane.claimed = std::min(first + lane.piece, lane.items);
  const bool is_sample = first == 0;
  --open_pieces_;
  lock.unlock();
  const auto began = is_sample ? clock::now() : clock::time_point();
  run_items(lane, running, first, last);
  const std::chrono::duration<double, std::nano> took = is_sample ? clock::now() - began : clock::duration();
  lock.lock();

  if (is_sample) {
    const kernel_code* code = running.parts.front().of->code;
    time_of(code) = {.code = code, .nanoseconds = (took.count() + 1) / static_cast<double>(last - first)};
  }
  lane.finished += last - first;
  if (lane.finished < lane.items) return;
  lane.is_running = false;
  lane.steps.pop_front();
  advance(lock, 1);
  lock.lock();
}

void cpu_lanes::run_items(queue& lane, step& running, index_t first, index_t last) {
  std::vector<part>& parts = running.parts;
  auto next = std::partition_point(parts.begin(), parts.end(), [&](const part& each) { return each.end <= first; });
  for (index_t at = first; at < last; at = next++->end) {
    task& body = *next->of;
    const index_t begin = next->end - body.items;
    try {
      const must_allocate users_code(false);
      body.code->on_cpu(body.arguments, at - begin, std::min(last, next->end) - begin);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (std::exchange(next->has_failed, true)) continue;
      if (running.within == nullptr) {
        listener_.fail(body, current_cause());
      } else {
        listener_.fail(*running.within, describe(body) + " failed: " + current_cause());
        lane.has_loop_failed = true;
      }
    }
  }
}

}  // namespace sluice::detail
