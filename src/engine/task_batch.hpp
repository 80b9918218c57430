#pragma once

#include <atomic>
#include <vector>

#include "task/task.hpp"

namespace sluice::detail {

/// Tasks for one worker to queue, in order, on the lane that they were lent. The dispatcher may close it at any time.
class task_batch {
 public:
  task_batch(std::vector<task*> members, bool stands_in) : is_for_replay(stands_in), members_(std::move(members)) {}

  static task_batch& of(const task& carrier) { return *static_cast<task_batch*>(carrier.arguments); }

  /// The first member counts as begun, so that each batch makes progress.
  [[nodiscard]] std::span<task* const> members() const { return members_; }

  /// For the worker, which must be done with the member before. Null once the batch has ended or is closed.
  task* begin_next() {
    std::size_t begun = state_.load(std::memory_order_relaxed);
    const bool goes_on = begun < members_.size() && state_.compare_exchange_strong(begun, begun + 1);
    return goes_on ? members_[begun] : nullptr;
  }

  /// Returns how many members were begun. All but the last of those have been queued.
  std::size_t close() { return state_.fetch_or(closed) & ~closed; }

  /// It takes the place of a replay, for which its calls should be recorded.
  const bool is_for_replay;

 private:
  static constexpr std::size_t closed = std::size_t{1} << 31U;

  std::vector<task*> members_;
  std::atomic<std::size_t> state_ = 1;
};

}  // namespace sluice::detail
