#pragma once

#include <array>
#include <deque>
#include <limits>
#include <optional>
#include <set>
#include <utility>

#include "schedule/types.hpp"

namespace sluice::detail::schedule {

/// Memory that can spill is cut into pieces of one size. The device has frames for some of them.
using piece_index = std::uint32_t;
/// Counts users from 1, in the order submitted.
using use_order = std::uint64_t;

struct piece_need {
  piece_index piece = 0;
  bool writes = false;
  bool overwrites = false;  ///< All of it, and reads none
};

/// One pending user's need of one piece. It must not move while it is in the table.
struct piece_use {
  piece_need need;
  use_order order = 0;
  void* user = nullptr;
  bool needs_frame = true;  ///< If not, it copies the bytes wherever they are
  piece_use* earlier = nullptr;
  piece_use* later = nullptr;
};

/// A frame that passes from one piece to another. With no victim it is a new one, and with no target it goes.
struct piece_move {
  std::optional<piece_index> victim;
  std::optional<piece_index> target;
  bool stores = false;     ///< The victim's bytes must be copied to the host
  bool loads = false;      ///< The target's bytes must be copied from there
  bool is_repeat = false;  ///< They have been before
  void* user = nullptr;    ///< The next to use the target, if any
};

enum class eviction : std::uint8_t {
  needed_last,
  least_recent,  ///< To compare with
};

/// Where each piece is, who needs it next, and what to move.
///
/// The victim is the piece that is needed last, and only for a piece that is needed before it. Fetching far ahead would
/// choose victims before the better ones were free, so few pieces may be waiting for their first use.
class piece_table {
 public:
  piece_table(std::size_t frames, eviction policy) : most_frames_(frames), capacity_(frames), policy_(policy) {}

  /// New pieces are absent, and empty.
  void grow(std::size_t count) { pieces_.resize(pieces_.size() + count); }

  /// In rising order.
  void add(piece_use& use);
  void remove(piece_use& use);

  /// A pinned piece stays, or else is the first to be fetched.
  void pin(piece_index which, bool is_claim);
  void unpin(piece_index which, bool is_claim);
  void note_write(piece_index which);
  /// For a resident piece.
  void forget_copy(piece_index which);
  /// Its contents no longer matter. It must not be moving.
  void discard(piece_index which);

  /// A piece that is being visited stays where it is, on either side. It must not be moving.
  void begin_visit(piece_index which, bool writes);
  void end_visit(piece_index which);

  /// The best move for the pending users, if one is due. Each must be ended or undone.
  std::optional<piece_move> begin_move(bool may_store);
  /// Gives the piece a frame, if there is one to spare.
  std::optional<piece_move> begin_filling(piece_index which);
  /// Takes the frame of an empty piece that nobody needs, if there is one.
  std::optional<piece_move> begin_emptying();
  void end_move(const piece_move& done);
  /// For a move without a victim. If `is_full`, the device has no more frames to give, and the capacity shrinks.
  void undo_move(const piece_move& failed, bool is_full);
  /// Whether it had shrunk. Others may have freed memory since.
  bool try_restoring_capacity() { return std::exchange(capacity_, most_frames_) != most_frames_; }

  [[nodiscard]] bool is_resident(piece_index which) const { return pieces_[which].is_resident; }
  [[nodiscard]] bool is_moving(piece_index which) const { return pieces_[which].is_moving; }
  [[nodiscard]] bool is_pinned(piece_index which) const { return pieces_[which].pins != 0; }
  [[nodiscard]] bool is_claimed(piece_index which) const { return pieces_[which].claims != 0; }
  /// Whether the host has its contents.
  [[nodiscard]] bool has_copy(piece_index which) const { return pieces_[which].has_copy; }
  [[nodiscard]] bool has_visits() const { return visits_ != 0; }
  [[nodiscard]] bool has_demand() const { return !wanted_.empty(); }

  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] std::size_t most_frames() const { return most_frames_; }
  [[nodiscard]] std::size_t claimed() const { return claimed_; }
  [[nodiscard]] std::size_t frames() const { return frames_; }
  [[nodiscard]] std::size_t pinned() const { return pinned_; }
  [[nodiscard]] std::size_t moves() const { return moves_; }
  /// Pieces whose contents only the host has.
  [[nodiscard]] std::size_t spilled() const;

 private:
  static constexpr use_order never = std::numeric_limits<use_order>::max();

  struct rank {
    use_order first = 0;
    std::uint64_t second = 0;
    piece_index piece = 0;

    friend auto operator<=>(const rank&, const rank&) = default;
  };

  struct use_list {
    piece_use* first = nullptr;
    piece_use* last = nullptr;

    [[nodiscard]] use_order next() const { return first != nullptr ? first->order : never; }
  };

  struct piece {
    use_list direct;
    use_list indirect;
    std::uint32_t pins = 0;
    std::uint32_t claims = 0;  // Pins of users that are in neither list
    std::uint32_t visits = 0;
    std::uint64_t last_use = 0;
    bool is_resident = false;
    bool is_moving = false;
    bool has_contents = false;
    bool has_copy = false;
    bool is_ahead = false;  // It was fetched for a user that has not started
    bool was_loaded = false;
    std::set<rank>* filed_in = nullptr;
    rank filed_as;

    /// Whether anyone could read what it holds.
    [[nodiscard]] bool is_live() const;
  };

  void file(piece_index which);
  void note_arrived(piece& used);
  [[nodiscard]] std::optional<piece_index> victim_for(use_order order) const;
  piece_move begin(std::optional<piece_index> victim, std::optional<piece_index> target);

  std::size_t most_frames_;
  std::size_t capacity_;
  eviction policy_;
  std::deque<piece> pieces_;
  std::set<rank> wanted_;   // Absent pieces, the first needed first
  std::set<rank> victims_;  // Pieces that could go, the best last
  std::size_t frames_ = 0;
  std::size_t pinned_ = 0;
  std::size_t claimed_ = 0;
  std::size_t ahead_ = 0;
  std::size_t moves_ = 0;
  std::size_t visits_ = 0;
  std::uint64_t ticks_ = 0;
  use_order serving_ = 0;
};

}  // namespace sluice::detail::schedule
