#pragma once

#include <vector>

#include "engine/core.hpp"
#include "engine/waiting/waiter.hpp"

namespace sluice::detail {

/// Tasks that one call submits: the user's own, and the transfers around it. They reach the
/// dispatcher together. If the chain is dropped before `post`, none of them happens.
class chain {
 public:
  /// `extra` is what the throttle gave for this call.
  chain(core& owner, const site& at, allowance* extra = nullptr) : owner_(owner), at_(at), extra_(extra) {}
  chain(const chain&) = delete;
  chain& operator=(const chain&) = delete;
  ~chain();

  [[nodiscard]] core& owner() const { return owner_; }
  [[nodiscard]] const site& at() const { return at_; }

  void append(task& next);
  task& add(const operation& op, std::size_t accesses, bool has_box = false);

  /// A copy by the device, or by a worker where the device cannot reach both ends. Only then must they have one layout.
  /// With `carries_spoil` they must too, and failures move byte for byte.
  void add_copy(const region& from, const region& to, bool carries_spoil = false);
  /// A copy by the device between the given addresses, with room for two accesses.
  task& add_device_copy(const copy_arguments& copy);
  /// A copy of host memory as it is now, if it is small and there is pinned memory; else null.
  /// The task has room for two accesses, and none yet.
  task* try_add_upload(void* to, const void* from, index_t bytes);
  /// Returns the last of its tasks.
  task& add_fill(const region& to, const fill_arguments& pattern, const region& long_pattern);

  /// Makes the last task wake `sleeper`.
  void wake_at_end(waiter& sleeper);
  void post() noexcept;

 private:
  task& add_whole_copy(const region& from, const region& to);
  void add_whole_fill(const region& to, const fill_arguments& pattern, const region& long_pattern);
  task& add_byte_kernel(const operation& op, const kernel_code& code, index_t bytes, bool has_box);

  core& owner_;
  site at_;
  allowance* extra_;
  task* first_ = nullptr;
  task* last_ = nullptr;
};

/// Gives back all that a task holds, when it will never be posted.
void abandon(memory_pools& pools, task* unposted) noexcept;

/// Waits, and tells the diagnostics for how long.
void timed_wait(core& owner, const site& at, waiter& sleeper);
/// Throws the failure that a wait was told of, if any.
void check_answer(const site& at, const waiter& woken);

}  // namespace sluice::detail
