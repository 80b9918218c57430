#pragma once

#include <condition_variable>
#include <deque>
#include <vector>

#include "task/backend.hpp"
#include "task/loop_plan.hpp"

namespace sluice::detail {

/// Lanes on the CPU: queues of steps, whose items a thread for each core shares out in pieces.
class cpu_lanes {
 public:
  cpu_lanes(int lanes, backend_listener& listener);
  cpu_lanes(const cpu_lanes&) = delete;
  cpu_lanes& operator=(const cpu_lanes&) = delete;
  ~cpu_lanes();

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

  /// Runs the pieces of a body that one of the threads is in, with the help of the others.
  void share_out(index_t count, void (*piece)(const void*, index_t), const void* context);

 private:
  struct moment final : lane_stamp {
    clock::time_point take() override { return time; }
    clock::time_point time;
  };

  struct part {
    task* of;
    index_t end;  // Items are numbered through all the tasks of a step
    bool has_failed;
  };

  struct step {
    enum class kind : std::uint8_t { run, record, wait, loop, stamp };
    kind what = kind::run;
    schedule::lane_index other = schedule::no_lane;
    schedule::position at = 0;
    std::vector<part> parts;  // A loop has one: itself
    task* within = nullptr;   // The loop that this is a member of
  };

  struct queue {
    std::deque<step> steps;
    std::deque<std::shared_ptr<moment>> stamps;  // Of those steps that are stamps; the others stay cheap to move
    std::atomic<schedule::position> reached = 0;
    // Of the first step, once it has started:
    bool is_running = false;
    index_t items = 0;
    index_t piece = 0;
    index_t claimed = 0;
    index_t finished = 0;
    std::optional<loop_cursor> loop;
    bool has_loop_failed = false;
  };

  struct parallel_for {
    void (*piece)(const void*, index_t);
    const void* context;
    index_t count;
    index_t claimed = 0;
    std::atomic<index_t> finished = 0;
    std::exception_ptr thrown;
  };

  struct item_time {
    const kernel_code* code = nullptr;
    double nanoseconds = 0;
  };

  void push(schedule::lane_index lane, step next);
  void advance(std::unique_lock<adaptive_mutex>& lock, index_t own_threads);
  [[gnu::cold]] static void take_stamp(queue& lane);
  bool advance(queue& lane);
  bool start(queue& lane);
  bool continue_loop(queue& lane);
  void serve();
  void run_piece(std::unique_lock<adaptive_mutex>& lock, queue& lane);
  void run_piece(std::unique_lock<adaptive_mutex>& lock, parallel_for& shared);
  void run_items(queue& lane, step& running, index_t first, index_t last);
  void stop();
  item_time& time_of(const kernel_code* code);

  backend_listener& listener_;
  adaptive_mutex mutex_;
  std::condition_variable_any has_work_;
  std::vector<queue> lanes_;
  std::vector<parallel_for*> parallel_fors_;  // Those with unclaimed pieces
  std::size_t turn_ = 0;
  std::atomic<index_t> open_pieces_ = 0;
  index_t spinners_ = 0;
  index_t sleepers_ = 0;
  bool stopping_ = false;
  std::array<item_time, 509> times_;
  std::vector<std::thread> threads_;
};

}  // namespace sluice::detail
