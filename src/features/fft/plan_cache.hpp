#pragma once

#include <condition_variable>
#include <vector>

#include "features/fft/plan.hpp"
#include "submit/feature.hpp"

namespace sluice::detail {

class plan_cache;

/// A plan that a host task makes. The tasks that use it share it, so it outlasts its eviction.
class plan_entry {
 public:
  plan_entry(plan_cache& home, const transform_shape& shape);
  plan_entry(const plan_entry&) = delete;
  plan_entry& operator=(const plan_entry&) = delete;
  ~plan_entry();

  /// Null until it has been made.
  [[nodiscard]] plan* get() const { return ready_.load(std::memory_order_acquire); }

  [[nodiscard]] const transform_shape& shape() const { return shape_; }

  /// No other plan has had this number.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }

  /// A plan for several calls on neighbouring data, or null. It is set once at most.
  [[nodiscard]] plan* wide() const { return wide_ready_.load(std::memory_order_acquire); }
  void set_wide(std::unique_ptr<plan> made) {
    wide_ = std::move(made);
    wide_ready_.store(wide_.get(), std::memory_order_release);
  }

  std::atomic<bool> has_asked_for_wide = false;
  /// Whether it has been executed in this way. The first time may load code, and so block.
  std::atomic<bool>& is_warm(bool is_inverse, bool is_in_place) {
    return warm_[is_inverse ? 1 : 0][is_in_place ? 1 : 0];
  }

 private:
  friend plan_cache;
  /// False if it had been made.
  bool make();

  static inline std::atomic<std::uint64_t> entries_made = 0;

  plan_cache& home_;
  std::uint64_t serial_ = ++entries_made;
  transform_shape shape_;
  std::mutex making_;
  std::unique_ptr<plan> made_;
  std::atomic<plan*> ready_ = nullptr;
  std::unique_ptr<plan> wide_;
  std::atomic<plan*> wide_ready_ = nullptr;
  std::atomic<bool> warm_[2][2] = {};
  // Guarded by the cache.
  int planners_ = 0;
  storage_ref planned_;
};

/// A runtime's plans; the least recently used goes first. Any thread may call.
class plan_cache final : public extension {
 public:
  struct lease {
    std::shared_ptr<plan_entry> entry;
    storage_ref planned;  ///< A token that the plan's task writes, unless that has ended
  };

  explicit plan_cache(core& owner) : owner_(owner) {}
  static plan_cache& of(core& owner) { return extensions_of(owner).get<plan_cache>(owner); }

  void count(runtime_stats& stats) const override { stats.fft_plans = live_plans_; }

  /// Submits the task that makes the plan, if need be. Sleeps while too many evicted plans are still in use.
  lease find(const site& at, const transform_shape& shape);

 private:
  friend plan_entry;
  struct planning;

  static void submit_planning(const site& at, const lease& made, std::shared_ptr<plan_entry> evicted);
  void count_planning(plan_entry& entry, int change);
  void list_planning(const lease& made);
  void await_room(std::unique_lock<std::mutex>& lock);

  core& owner_;
  std::atomic<int> live_plans_ = 0;  // With those that are evicted and still in use
  std::mutex mutex_;
  std::condition_variable has_room_;
  bool is_stuck_ = false;
  std::vector<std::shared_ptr<plan_entry>> entries_;  // The most recently used last
};

}  // namespace sluice::detail
