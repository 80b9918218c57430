#pragma once

#include <functional>

#include "engine/open_batches.hpp"
#include "engine/plan_executor.hpp"
#include "engine/request.hpp"
#include "engine/throttle.hpp"
#include "engine/waiting/nested_waits.hpp"
#include "memory/spill/pager.hpp"

namespace sluice::detail {

/// The one part of a runtime that knows the order of things. In each round it reads the submission queue, ends what has
/// finished, has the scheduler plan, and hands the plan to the back end and the workers.
///
/// It has a thread of its own. While that sleeps, a thread that waits may take the rounds.
class dispatcher {
 public:
  /// `paging` and `diagnostics` may be null.
  dispatcher(submission_queue& queue, throttle& pending, failure_tracker& failures, schedule::scheduler& scheduler,
             plan_executor& executor, recycler& recycling, worker_pool& workers, pager* paging, hooks* diagnostics);
  dispatcher(const dispatcher&) = delete;
  dispatcher& operator=(const dispatcher&) = delete;
  ~dispatcher();

  /// Runs until nothing is left of the runtime, and `try_end` agrees. Returns whoever waits for it to be gone.
  waiter* run(const std::function<bool()>& try_end);

  /// For a thread of the program that is about to wait, and keeps the runtime alive. If the dispatcher's thread is
  /// asleep, this takes rounds for as long as the waiter would spin: waking that thread takes several round trips'
  /// time.
  void dispatch_for(const waiter& own);

 private:
  bool take_round();
  void take_rounds_for(const waiter& own) noexcept;
  [[nodiscard]] bool must_hand_back() const;
  /// Whether it has nothing to do until an entry comes.
  [[nodiscard]] bool is_idle() const;

  [[nodiscard]] std::size_t entries_to_read() const;
  bool read_queue();
  void read(queue_entry news);
  void accept(task& next);
  void take_back(task& done);
  void answer(request& question);
  void forget_code(request& question);

  bool poll_lanes();
  bool attend_to_pager();
  void cancel(task& next, std::string_view cause);
  bool carry_out_plan();
  void lend(const schedule::command& step);
  void start_elsewhere(task& next);

  void wake(task& of);
  void retire(task& done);
  void wrap_up(bool is_resting);
  void rest(bool may_spin, std::unique_lock<adaptive_mutex>& turn);

  [[nodiscard]] bool has_busy_lane() const;
  /// Whether its spinning would only keep a core from the tasks.
  [[nodiscard]] bool is_in_the_way() const;

  submission_queue& queue_;
  throttle& pending_;
  failure_tracker& failures_;
  schedule::scheduler& scheduler_;
  plan_executor& executor_;
  recycler& recycler_;
  worker_pool& workers_;
  pager* pager_;
  hooks* hooks_;

  wake_list wakeups_;
  nested_waits nested_{scheduler_, recycler_, failures_, workers_, wakeups_};
  open_batches batches_{scheduler_, executor_};
  index_t tasks_ = 0;
  clock::time_point now_ = clock::now();
  clock::time_point last_news_ = now_;
  clock::time_point last_replay_;
  const waiter* dispatching_waiter_ = nullptr;
  int priority_ = 0;
  bool shares_launches_ = false;  // In the last plan that had any
  bool is_closed_ = false;
  waiter* closer_ = nullptr;

  // Scratch, kept for its capacity.
  std::vector<queue_entry> entries_;
  schedule::plan plan_;
  std::vector<void*> ended_;
  std::vector<task*> for_workers_;
  std::vector<request*> counts_;
  std::vector<pager::offer> offers_;

  alignas(cache_line) adaptive_mutex turn_;  // Guards all the rest. The thread gives it up only to sleep.
};

}  // namespace sluice::detail
