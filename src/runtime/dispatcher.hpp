#pragma once

#include <deque>

#include "diagnose/shuffler.hpp"
#include "runtime/core.hpp"
#include "runtime/recycler.hpp"
#include "runtime/worker_pool.hpp"
#include "schedule/scheduler.hpp"

namespace sluice::detail {

/// The one thread of a runtime that knows the order of things. It reads the inbox, has the
/// scheduler plan, hands the plans to the back end and the workers, and ends what has finished.
class dispatcher final : backend_listener {
 public:
  explicit dispatcher(core& shared);
  dispatcher(const dispatcher&) = delete;
  dispatcher& operator=(const dispatcher&) = delete;
  ~dispatcher();

  /// Runs until nothing is left of the runtime. Returns whoever waits for it to be gone.
  waiter* run();

 private:
  bool admit(task& next) override { return core_.failures.admit(next); }
  void fail(task& failed, std::string_view cause) override { core_.failures.fail(failed, cause); }
  void lane_moved() override { core_.letters.nudge(); }

  bool read_letters();
  void read(letter news);
  void accept(task& next);
  void begin_diagnosed(task& next);
  void check_nested_wait(task& next);
  void abandon_borrow(task& refused);
  void take_back(task& done);
  void answer(request& question);

  bool poll_lanes();
  bool carry_out_plan();
  void carry_out(const schedule::command& step);
  void replay(const schedule::command& step);
  void start_elsewhere(task& next);
  template <std::invocable Call>
  void call_device(schedule::lane_index lane, const Call& call);
  void lose_device(std::string cause);

  void wake(task& of);
  void retire(task& done);
  void wrap_up(bool is_idle);
  void rest(clock::duration idle_for, bool may_spin);
  void work(task& next);

  [[nodiscard]] schedule::duration elapsed() const { return now_.time_since_epoch(); }
  [[nodiscard]] bool has_busy_lane() const;

  core& core_;
  schedule::scheduler scheduler_;
  const bool is_diagnosed_;
  std::optional<shuffler> shuffler_;
  recycler recycler_;
  wake_list wakeups_;
  runtime_stats totals_;
  clock::time_point now_ = clock::now();
  clock::time_point last_replay_;
  bool is_lost_ = false;
  std::string being_checked_;  // With the checks on, the task that was last lent the lane
  bool is_closed_ = false;
  waiter* closer_ = nullptr;

  // Scratch, kept for its capacity.
  std::vector<letter> letters_;
  schedule::plan plan_;
  std::vector<task*> step_;
  std::vector<void*> ended_;
  std::vector<task*> for_workers_;
  std::vector<request*> counts_;

  worker_pool workers_;
};

}  // namespace sluice::detail
