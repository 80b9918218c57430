#pragma once

#include <deque>
#include <vector>

#include "backends/cpu/thread_pool.hpp"
#include "task/backend.hpp"
#include "task/loop_plan.hpp"

namespace sluice::detail {

/// Lanes on the CPU: queues of steps, whose items a pool of threads shares out.
class cpu_lanes {
 public:
  cpu_lanes(int lanes, int threads, backend_listener& listener);

  void run(schedule::lane_index lane, std::span<task* const> tasks);
  /// Each depth of the pattern is a step.
  void replay(schedule::lane_index lane, const schedule::pattern& shape, std::span<task* const> tasks);
  void record_event(schedule::lane_index lane, schedule::position at);
  void wait(schedule::lane_index lane, schedule::lane_index other, schedule::position event);
  [[nodiscard]] schedule::position reached(schedule::lane_index lane) const;
  std::shared_ptr<lane_stamp> stamp(schedule::lane_index lane);
  void await(schedule::lane_index lane);
  void settle();

  /// Runs a kernel on no lane, and throws what it throws.
  void run_here(const task& kernel);

 private:
  struct moment final : lane_stamp {
    clock::time_point take() override { return time; }
    clock::time_point time;
  };

  /// One of several tasks of a step.
  struct part {
    task* of;
    index_t end;  // Items are numbered through all of them
    bool has_failed = false;
  };

  struct step {
    enum class kind : std::uint8_t { run, record, wait, loop, stamp };
    kind what = kind::run;
    schedule::lane_index other = schedule::no_lane;
    schedule::position at = 0;
    task* first = nullptr;      // For a loop, itself
    std::vector<task*> rest{};  // Most steps have one task, and need no memory
    task* within = nullptr;     // The loop that this is a member of

    void add(task* member) { first == nullptr ? void(first = member) : rest.push_back(member); }
  };

  struct queue final : thread_pool::client {
    static void run_parts(const void* lane, index_t first, index_t last);
    void fail() noexcept override { owner->fail(*this, only); }
    void finish() noexcept override { owner->end_step(*this); }

    cpu_lanes* owner = nullptr;
    thread_pool::slot_index slot = 0;
    std::vector<part> parts;  // Of the step that runs, if it has several

    // Each step's start writes these, on any core.
    alignas(2 * cache_line) std::deque<step> steps;
    part only{};
    bool is_running = false;
    bool has_loop_failed = false;

    alignas(2 * cache_line) std::optional<loop_cursor> loop;
    std::deque<std::shared_ptr<moment>> stamps;  // Of those steps that are stamps; the others stay cheap to move
    alignas(cache_line) std::atomic<schedule::position> reached = 0;
  };

  void push(schedule::lane_index lane, step next);
  void end_step(queue& lane);
  void advance_from(queue& first, std::unique_lock<adaptive_mutex>& lock);
  [[gnu::cold]] static void take_stamp(queue& lane);
  bool advance(queue& lane);
  bool start(queue& lane);
  bool continue_loop(queue& lane);
  void fail(queue& lane, part& failed);

  backend_listener& listener_;
  std::vector<queue> lanes_;
  alignas(2 * cache_line) adaptive_mutex mutex_;
  alignas(2 * cache_line) thread_pool pool_;
};

}  // namespace sluice::detail
