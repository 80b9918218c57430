#pragma once

#include "engine/errors/failure_tracker.hpp"
#include "engine/submission_queue.hpp"
#include "schedule/scheduler.hpp"
#include "task/hooks.hpp"

namespace sluice::detail {

/// The dispatcher's calls of the back end, which it starts and stops.
///
/// Once one has failed, the device is lost. Planning then goes on over lanes that finish at once, and every task
/// fails in its turn, so no waiter hangs.
class plan_executor final : backend_listener {
 public:
  /// The scheduler only says which task to blame.
  plan_executor(backend& device, const schedule::scheduler& scheduler, failure_tracker& failures,
                submission_queue& queue, hooks* diagnostics, const runtime_options& options);
  plan_executor(const plan_executor&) = delete;
  plan_executor& operator=(const plan_executor&) = delete;
  ~plan_executor() { device_.stop(); }

  /// A task that is lent its lane is only noted here: another thread queues it. A step may be kept back until its
  /// lane's next event.
  void carry_out(const schedule::plan& plan, const schedule::command& step);
  /// For an offer. Says whether there was a graph.
  bool try_replay(const schedule::plan& plan, const schedule::command& step);
  /// Another thread has queued the task.
  void count_lent(const task& queued) { totals_.launches += queued.op->started_by == starter::dispatcher ? 1 : 0; }
  bool is_being_captured(schedule::lane_index lane);
  /// For a loop that has been lent its lane. Says whether it has been dealt with, and needs no worker.
  bool try_queue_known_loop(task& loop);
  /// The last event that a busy lane has passed.
  schedule::position reached(schedule::lane_index lane);

  void lose_device(std::string cause);
  void dispatch_here(const std::function<void()>& work) {
    if (!is_lost_) device_.dispatch_here(work);
  }
  void fall_silent() { device_.fall_silent(); }
  void forget_kernels() { device_.forget_kernels(); }

  [[nodiscard]] bool is_lost() const { return is_lost_; }
  /// Whether lanes move without waking the dispatcher.
  [[nodiscard]] bool is_polled() const { return is_polled_; }
  /// With the launches, streams, events and graphs filled in.
  [[nodiscard]] runtime_stats totals() const;

 private:
  bool admit(task& next) override { return failures_.admit(next); }
  void fail(task& failed, std::string_view cause) override { failures_.fail(failed, cause); }
  void lane_moved() override { queue_.nudge(); }

  void run(const schedule::plan& plan, const schedule::command& step);
  void flush(schedule::lane_index lane);
  void gather(std::span<void* const> tasks);
  template <std::invocable Call>
  void call_device(schedule::lane_index lane, const Call& call);

  backend& device_;
  const schedule::scheduler& scheduler_;
  failure_tracker& failures_;
  submission_queue& queue_;
  hooks* hooks_;
  bool is_serial_;      // The device runs one task at a time
  bool gathers_steps_;  // Not if diagnostics time each
  bool is_polled_;
  bool is_lost_ = false;
  std::string last_lent_;  // Kept only if tasks run one at a time
  runtime_stats totals_;
  std::vector<std::vector<task*>> in_turn_;  // For each lane: its last steps, of one task each
  std::vector<task*> step_;                  // Scratch, kept for its capacity
};

}  // namespace sluice::detail
