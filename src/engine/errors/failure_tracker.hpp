#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "task/storage.hpp"
#include "task/task.hpp"

namespace sluice::detail {

/// Which bytes hold the output of a failed task, and who has been told. Any thread may call.
///
/// Each task is checked just before it runs, and so after all that it depends on has been. That
/// gives the same answer as running the tasks one at a time.
class failure_tracker {
 public:
  /// `explain_loss` may know better than its caller why the device was lost. If not, it gives an empty text.
  explicit failure_tracker(std::function<std::string()> explain_loss) : explain_loss_(std::move(explain_loss)) {}

  /// Whether the task may run. If not, what it writes is spoiled and its waiter is told why.
  bool admit(task& next) {
    if (next.is_cancelled) return false;
    return !is_active_.load(std::memory_order_acquire) || admit_slowly(next);
  }
  /// Why the task was not admitted.
  std::string objection_to(const task& refused);
  /// `is_seen` if the cause is being thrown to the user anyway.
  void fail(task& failed, std::string_view cause, bool is_seen = false);
  /// Tells the handler of something that spoils nothing.
  void notify(std::string text);
  /// Fails every task from now on. The first cause counts.
  void lose_device(std::string cause);
  [[nodiscard]] bool is_device_lost();
  /// Fails every task from now on that uses the memory, which is no longer there.
  void abandon(storage& memory, std::string cause, bool is_seen = false);
  void forget(storage& memory) {
    if (is_active_.load(std::memory_order_acquire)) forget_slowly(memory);
  }

  [[nodiscard]] std::vector<byte_range> sound_parts(const region& data);

  /// The oldest failure that nobody has been told of, or the loss of the device; else empty.
  std::string take_unseen();
  /// Gives up on any wait seeing the failures so far.
  void report_all();

  /// Failures for the handler.
  [[nodiscard]] bool has_reports() const { return has_reports_.load(std::memory_order_acquire); }
  std::vector<std::string> take_reports();

 private:
  using cause_ptr = std::shared_ptr<failure>;

  bool admit_slowly(task& next);
  void forget_slowly(storage& memory);
  cause_ptr make_failure(std::string text);
  cause_ptr cause_against(const task& next);
  void refuse(task& next, const cause_ptr& cause);
  static void carry(const access& from, const access& to);
  static void assign(storage& memory, const byte_box& bytes, const cause_ptr& cause);
  void report(failure& cause);

  std::atomic<bool> is_active_ = false;  // Whether any failure exists
  std::atomic<bool> has_reports_ = false;
  std::mutex mutex_;
  std::vector<std::string> reports_;
  std::map<std::uint64_t, failure*> unseen_;  // By number. Some have been seen since.
  std::uint64_t failures_made_ = 0;
  index_t live_failures_ = 0;
  cause_ptr loss_;
  bool loss_has_hit_ = false;
  std::function<std::string()> explain_loss_;
};

}  // namespace sluice::detail
