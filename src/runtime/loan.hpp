#pragma once

#include "runtime/chain.hpp"
#include "schedule/small_vector.hpp"

namespace sluice::detail {

enum class side : std::uint8_t { host, device };

/// The state of a borrow, as of the last task submitted.
///
/// Host memory that a GPU cannot use well gets a mirror in device memory. Which of the two is up
/// to date is tracked by the byte, and ordinary copy tasks move what the next task needs.
class loan {
 public:
  loan(storage& lent, bool writable, origin made) : lent_(lent), writable_(writable), made_(made) {}

  [[nodiscard]] bool is_mirrored() const {
    return lent_.kind == memory_kind::pageable || lent_.kind == memory_kind::pinned;
  }
  /// The start of the mirror, which is allocated on first use. Call it without the lock.
  char* mirror_address(const site& at);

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
  friend class loan_lock;

  enum class holder : std::uint8_t {
    caller,  ///< As `host`, and no pending task writes it
    host,
    both,
    device,
  };
  using ranges = schedule::small_vector<byte_range, 2>;

  [[nodiscard]] ranges held_by(const region& data, holder who) const;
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
  interval_map<holder> holders_;
  std::uint64_t uses_ = 0;
  std::uint64_t uses_when_returned_ = 0;
};

/// Locks the borrows among some uses, so that their states change in the order of the tasks.
/// Throws if one has expired.
class loan_lock {
 public:
  loan_lock(const site& at, std::span<const use> uses);
  loan_lock(const loan_lock&) = delete;
  loan_lock& operator=(const loan_lock&) = delete;
  ~loan_lock() { unlock(); }

  void unlock();

 private:
  schedule::small_vector<loan*, 4> held_;
};

inline loan* loan_of(const region& data) { return data.memory != nullptr ? data.memory->lender : nullptr; }

/// Where a task on `where` finds `data`, after the transfers that this adds. Needs the lock.
inline region prepare(chain& tasks, const region& data, access_mode mode, side where) {
  loan* lender = loan_of(data);
  return lender != nullptr && data.bytes != 0 ? lender->prepare(tasks, data, mode, where) : data;
}

inline void record(const region& data, access_mode mode, side where, access* made = nullptr) {
  if (loan* lender = loan_of(data); lender != nullptr && data.bytes != 0) lender->record(data, mode, where, made);
}

}  // namespace sluice::detail
