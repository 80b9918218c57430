#pragma once

#include <unordered_map>

#include "base/host_reserve.hpp"
#include "base/small_vector.hpp"
#include "submit/chain.hpp"

namespace sluice::detail {

enum class side : std::uint8_t { host, device };

/// The state of a borrow, as of the last task submitted.
///
/// Host memory that a GPU cannot use well gets a mirror in device memory. Which of the two is up
/// to date is tracked by the byte, and ordinary copy tasks move what the next task needs.
class borrow_state {
 public:
  borrow_state(storage& lent, bool writable, origin made) : lent_(lent), writable_(writable), made_(lasting(made)) {}

  [[nodiscard]] bool is_mirrored() const {
    return lent_.kind == memory_kind::pageable || lent_.kind == memory_kind::pinned;
  }
  /// The start of the mirror, which is allocated on first use. Call it without the lock.
  char* mirror_address(const site& at);

  /// Kernels reach it by name, and perhaps through the constant cache. Set before any task.
  bool is_symbol = false;

  // These need the lock, which is held until the chain has been posted.

  /// Adds the transfers that a task on `where` needs, and returns the memory that it is to use.
  region prepare(chain& tasks, const region& data, access_mode mode, side where);
  /// Called when every use of the task has been prepared.
  void record(const region& data, access_mode mode, side where, access* made);
  /// Whether a read on the device needs no transfer.
  [[nodiscard]] bool is_on_device(const region& data) const;
  /// Whether no pending task writes the caller's memory, and it is up to date.
  [[nodiscard]] bool is_readable_now(const region& data) const;

  /// Waits until the caller has `data` back. The answer may be a failure.
  void hand_back(const site& at, const region& data, waiter& sleeper);
  void end() noexcept;

 private:
  friend class borrow_lock;

  using ranges = small_vector<byte_range, 2>;
  using box_map = std::unordered_map<byte_box, bool, byte_box_hash>;

  static ranges parts_where(const interval_map<bool>& state, const region& data, bool value);
  /// Calls `each` for as few parts of the caller's memory as hold these parts of `data`.
  template <std::invocable<region> Each>
  void visit_gathered(const ranges& parts, const region& data, const Each& each) const;
  void note_write(const region& data, side where);
  void note_box_on_device(const region& data, bool is_written);
  void upload(chain& tasks, const region& data);
  void download(chain& tasks, const region& data);
  void hand_back_locked(std::unique_lock<std::mutex>& lock, const site& at, const region& data, waiter& sleeper);
  void unstage(const region& data, const ranges& parts, const char* staged, bool is_sound) const;

  storage& lent_;
  bool writable_;
  origin made_;
  std::mutex mutex_;
  bool is_expired_ = false;
  storage_ref mirror_;
  // One map for each question, so that none meets the runs that only another tells apart.
  interval_map<bool> is_on_device_;
  interval_map<bool> is_stale_on_host_;
  interval_map<bool> is_lent_;  // Elsewhere the caller's memory is up to date, and no pending task writes it
  // Boxes known to be on the device, and whether they are stale on the host. Their rows need no look in those maps.
  box_map boxes_on_device_;
  index_t row_pitch_ = 0;  // Of the last box
  std::uint64_t uses_ = 0;
  std::uint64_t uses_when_returned_ = 0;
};

inline borrow_state* borrow_of(const region& data) { return data.memory != nullptr ? data.memory->borrow : nullptr; }

/// Locks the borrows among some uses, so that their states change in the order of the tasks.
/// Throws if one has expired.
class borrow_lock {
 public:
  borrow_lock(const site& at, std::span<const use> uses) {
    if (std::ranges::any_of(uses, [](const use& each) { return borrow_of(each.data) != nullptr; })) lock(at, uses);
  }
  borrow_lock(const borrow_lock&) = delete;
  borrow_lock& operator=(const borrow_lock&) = delete;
  ~borrow_lock() {
    if (!held_.empty()) unlock();
  }

  void unlock();

 private:
  void lock(const site& at, std::span<const use> uses);

  small_vector<borrow_state*, 4> held_;
  std::optional<must_allocate> unfailing_;  // A state that has changed cannot be changed back
};

/// Where a task on `where` finds `data`, after the transfers that this adds. Needs the lock.
inline region prepare(chain& tasks, const region& data, access_mode mode, side where) {
  borrow_state* borrow = borrow_of(data);
  return borrow != nullptr && data.bytes != 0 ? borrow->prepare(tasks, data, mode, where) : data;
}

inline void record(const region& data, access_mode mode, side where, access* made = nullptr) {
  if (borrow_state* borrow = borrow_of(data); borrow != nullptr && data.bytes != 0)
    borrow->record(data, mode, where, made);
}

}  // namespace sluice::detail
