#pragma once

#include <map>
#include <span>
#include <vector>

#include "schedule/piece_table.hpp"

namespace sluice::detail::schedule {

/// Lets users start when their pieces are on the device, and sees to it that each one's turn comes.
///
/// Pieces are fetched in the order submitted, but only a user that is ready pins them. So one that waits for the host
/// holds up no other. Where that order would leave a ready user waiting, it is *hurried*: all its pieces are pinned at
/// once, and fetched first.
///
/// A call keeps its frames while it waits for scratch, so several could wait for each other. All but one *large* call
/// therefore share a small part of the frames.
class residency {
 public:
  enum class role : std::uint8_t {
    task,
    call,    ///< A task that may claim scratch while it runs
    copier,  ///< Copies bytes wherever they are, and needs no frames
    claim,   ///< Is ready from the start, and holds its pieces without ever ending by itself
  };

  /// Its owner sets the public members. It must not move between `add` and `remove`.
  class user {
   public:
    void* payload = nullptr;
    role what = role::task;
    std::uint32_t source = 0;
    bool is_nested = false;      ///< A task's body has submitted it, and may be waiting for it
    user* scratch_of = nullptr;  ///< For a claim

    [[nodiscard]] bool is_idle() const { return state_ == state::idle; }
    [[nodiscard]] bool is_waiting() const { return state_ == state::waiting; }
    [[nodiscard]] bool is_granted() const { return state_ == state::granted; }
    [[nodiscard]] bool is_refused() const { return state_ == state::refused; }
    [[nodiscard]] std::size_t pieces() const { return uses_.size(); }
    [[nodiscard]] use_order order() const { return order_; }

   private:
    friend residency;
    enum class state : std::uint8_t { idle, waiting, granted, refused };

    std::vector<piece_use> uses_;
    use_order order_ = 0;
    state state_ = state::idle;
    bool has_pins_ = false;
    bool is_blocked_ = false;
    bool is_large_ = false;
    std::size_t small_pieces_ = 0;  // Of a call that is not, with its scratch
    std::optional<piece_index> watches_;
  };

  residency(std::size_t frames, eviction policy) : table_(frames, policy) {}

  /// Each piece is named once.
  void add(user& next, std::span<const piece_need> needs);
  void remove(user& done);
  [[nodiscard]] use_order last_order() const { return last_order_; }
  /// Whether it would not fit beside the claims and one more, whose pieces are in order.
  [[nodiscard]] bool is_crowded(const user& pending, std::span<const piece_need> claim) const;

  /// Pins its pieces, if it may start. If not and it `is_ready`, it is offered when it may.
  bool try_start(user& next, bool is_ready);
  /// It has not started after all.
  void withdraw(user& started);
  /// Whether its body is waiting for other users, and so may hold its pieces for good.
  void set_blocked(user& started, bool is_blocked);

  /// Hurries or refuses what is due, and returns the next move. Call it when anything has changed, and now and then
  /// while `is_busy`. The time is whatever the caller's clock says.
  std::optional<piece_move> plan(duration now, bool may_store);
  void end_move(const piece_move& done);
  [[nodiscard]] bool is_busy() const { return !waiting_.empty() || table_.has_demand(); }

  /// Those that have been granted or refused, or should try again. The caller takes them out.
  std::vector<user*>& offers() { return offers_; }
  [[nodiscard]] piece_table& pieces() { return table_; }
  [[nodiscard]] const piece_table& pieces() const { return table_; }

 private:
  [[nodiscard]] std::optional<piece_index> last_absent(const user& of) const;
  [[nodiscard]] std::size_t unpinned(const user& of) const;
  [[nodiscard]] bool has_room_for(const user& next) const;
  [[nodiscard]] bool is_small(std::size_t more) const;
  [[nodiscard]] bool is_fair(const user& next) const;
  [[nodiscard]] bool is_relaxed() const;

  void pin(user& next);
  void unpin(user& done);
  void grant(user& next);
  void count_active(const user& of, int change);
  void wait(user& next);
  void stop_waiting(user& next);
  void look_again(user& waiting);
  void offer_deferred();
  bool try_hurrying(user& waiting);
  void hurry(user& waiting);
  void hurry_next(duration now, bool is_idle);
  [[nodiscard]] user* hopeless(duration now);
  void refuse(user& waiting);

  piece_table table_;
  use_order last_order_ = 0;
  std::map<use_order, user*> waiting_;
  std::map<use_order, user*> deferred_;  // Of those: their pieces are there, but it is not their turn
  std::map<use_order, user*> urgent_;    // Of those: claims, and the users of other sources than the oldest's
  std::set<std::pair<piece_index, use_order>> watchers_;
  std::vector<const user*> wanting_scratch_;
  std::vector<user*> offers_;
  int hurried_ = 0;  // Users with pins that still wait
  int active_ = 0;   // Users with pins that will end by themselves
  int large_calls_ = 0;
  std::size_t small_pieces_ = 0;  // Of all other calls
  use_order starved_ = 0;         // A user that should be hurried, and lacks the room

  bool has_progressed_ = false;
  duration stalled_for_{};
  bool has_asked_again_ = false;  // For frames that the device once lacked
  use_order refused_up_to_ = 0;   // These were pending when patience ran out, so it is not spent on each
  duration last_progress_{};
  use_order oldest_ = 0;  // Among the waiting
  duration oldest_since_{};
};

}  // namespace sluice::detail::schedule
