#pragma once

#include <list>
#include <unordered_map>

#include "memory/spill/paged_memory.hpp"
#include "schedule/scheduler.hpp"
#include "task/storage.hpp"

namespace sluice::detail {

/// The tasks, scratch and exports of a runtime that spills, as users of its pieces.
class pager final : public schedule::admission {
 public:
  /// A task that was not admitted, and should be planned again. If there is a `refusal`, it must first be cancelled.
  struct offer {
    schedule::task_id id;
    std::string refusal;
  };

  pager(backend& device, index_t limit) : memory_(device, limit), is_host_memory_(device.traits().shares_host_memory) {}

  [[nodiscard]] paged_memory& memory() { return memory_; }

  // For any thread.

  /// What these bytes would take on the device, in whole pieces. They are counted from address 0.
  [[nodiscard]] index_t footprint(std::span<const byte_box> boxes) const;
  [[nodiscard]] index_t piece_bytes() const { return memory_.piece_bytes(); }
  /// The most that a task can have.
  [[nodiscard]] index_t room() const { return memory_.capacity(); }
  /// Whether a task of this kind uses the device's addresses itself, and not through a `copier`.
  [[nodiscard]] bool needs_frames(const operation& op) const;

  /// Hears, with no lock held, that a wait begins or has ended.
  using wait_notice = void (*)(bool is_waiting);
  /// Return when the bytes are on the device, where they stay. They throw if there can be no room.
  void hold_scratch(const task& running, const memory_block& scratch, wait_notice notice);
  void hold_export(const byte_box& bytes, bool is_writable, wait_notice notice);
  /// Waits for the tasks, of those accepted so far, that would not fit beside such an export.
  void await_tasks_crowded_by(const byte_box& bytes);
  void release_export(const byte_box& bytes) noexcept;
  /// Around a wait in the task's body.
  void set_blocked(const task& running, bool is_blocked);

  // For the dispatcher.

  /// `nudge` is called, on any thread, when there is news.
  void start(std::function<void()> nudge, hooks* diagnostics);
  /// From then on every task is admitted. Returns all that are pending.
  std::vector<offer> stop(const std::string& cause);

  void accept(task& next, bool is_nested);
  bool try_start(void* payload, bool is_ready) override;
  void withdraw(void* payload) override;
  void end(const task& done);

  [[nodiscard]] bool has_news() const { return has_news_.load(std::memory_order_acquire); }
  /// Returns why nothing moves any more, or else an empty text.
  std::string take_news(std::vector<offer>& offers);

 private:
  using user = schedule::residency::user;
  using locked_residency = paged_memory::locked_residency;

  struct task_record {
    user own;
    std::list<user> scratch;
    bool is_pending = false;
  };

  void list_needs(const locked_residency& open, const byte_box& bytes, access_mode mode);
  void merge_needs();
  /// In order of pieces. Valid until the lock is given up, or the next call.
  const std::vector<schedule::piece_need>& needs_of(const locked_residency& open, const byte_box& bytes,
                                                    access_mode mode);
  void add_claim(const locked_residency& open, user& holder, const byte_box& bytes, bool writes);
  void await_claim(locked_residency& open, user& holder, std::size_t beside, wait_notice notice);
  [[nodiscard]] std::size_t frames() const { return static_cast<std::size_t>(room() / piece_bytes()); }
  void take_offers(std::vector<user*>& offered);
  [[nodiscard]] task_record* record_of(const task& of);
  [[nodiscard]] std::string lack_of_room(std::size_t pieces) const;

  paged_memory memory_;
  bool is_host_memory_;
  std::function<void()> nudge_;
  std::atomic<bool> has_news_ = false;
  bool is_stopped_ = false;

  // Guarded by the memory's lock. Only the dispatcher adds or removes tasks, so it may look for one without that.
  std::deque<task_record> tasks_;  // By slot
  std::unordered_map<byte_box, std::list<user>, byte_box_hash> exports_;
  std::unordered_map<decltype(task::body), bool> takes_scratch_;  // For the stream calls that have run
  std::vector<offer> offers_;
  std::vector<schedule::piece_need> needs_;  // Scratch
};

/// Whether it lies in the pieces of its runtime's pager, if there is one.
inline bool may_spill(const storage& memory) { return memory.is_allocated && memory.kind == memory_kind::device; }

/// Counted from address 0.
inline byte_box absolute(const storage& memory, byte_box bytes) {
  bytes.begin += reinterpret_cast<index_t>(memory.address);
  return bytes;
}

}  // namespace sluice::detail
