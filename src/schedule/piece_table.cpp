#include "schedule/piece_table.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "schedule/tuning.hpp"

namespace sluice::detail::schedule {

bool piece_table::piece::is_live() const {
  const bool is_overwritten = direct.next() < indirect.next() && direct.first->need.overwrites;
  return has_contents && (claims != 0 || !is_overwritten);
}

void piece_table::file(piece_index which) {
  piece& own = pieces_[which];
  std::set<rank>* place = nullptr;
  rank now{.piece = which};
  const bool may_move = !own.is_moving && own.visits == 0;
  if (may_move && own.is_resident && own.pins == 0) {
    place = &victims_;
    now.first = policy_ == eviction::needed_last ? own.direct.next() : 0;
    now.second = own.has_contents ? ~own.last_use : never;
  } else if (may_move && !own.is_resident && (own.pins != 0 || own.direct.first != nullptr)) {
    place = &wanted_;
    now.first = own.pins != 0 ? 0 : own.direct.next();
  }
  if (place == own.filed_in && (place == nullptr || now == own.filed_as)) return;
  if (own.filed_in != nullptr) own.filed_in->erase(own.filed_as);
  if (place != nullptr) place->insert(now);
  own.filed_in = place;
  own.filed_as = now;
}

void piece_table::add(piece_use& use) {
  piece& own = pieces_[use.need.piece];
  use_list& list = use.needs_frame ? own.direct : own.indirect;
  use.earlier = std::exchange(list.last, &use);
  use.later = nullptr;
  (use.earlier != nullptr ? use.earlier->later : list.first) = &use;
  file(use.need.piece);
}

void piece_table::remove(piece_use& use) {
  piece& own = pieces_[use.need.piece];
  use_list& list = use.needs_frame ? own.direct : own.indirect;
  (use.earlier != nullptr ? use.earlier->later : list.first) = use.later;
  (use.later != nullptr ? use.later->earlier : list.last) = use.earlier;
  if (own.direct.first == nullptr) note_arrived(own);
  file(use.need.piece);
}

void piece_table::note_arrived(piece& used) {
  if (std::exchange(used.is_ahead, false)) --ahead_;
}

void piece_table::pin(piece_index which, bool is_claim) {
  piece& own = pieces_[which];
  if (is_claim && own.claims++ == 0) ++claimed_;
  if (own.pins++ == 0) ++pinned_;
  note_arrived(own);
  file(which);
}

void piece_table::unpin(piece_index which, bool is_claim) {
  piece& own = pieces_[which];
  if (is_claim && --own.claims == 0) --claimed_;
  if (--own.pins == 0) --pinned_;
  own.last_use = ++ticks_;
  file(which);
}

void piece_table::note_write(piece_index which) {
  piece& own = pieces_[which];
  own.has_contents = true;
  own.has_copy = !own.is_resident;
}

void piece_table::discard(piece_index which) {
  piece& own = pieces_[which];
  own.has_contents = own.has_copy = own.was_loaded = false;
  file(which);
}

void piece_table::begin_visit(piece_index which, bool writes) {
  ++visits_;
  ++pieces_[which].visits;
  if (writes) note_write(which);
  file(which);
}

void piece_table::end_visit(piece_index which) {
  --visits_;
  --pieces_[which].visits;
  pieces_[which].last_use = ++ticks_;
  file(which);
}

std::optional<piece_index> piece_table::victim_for(use_order order) const {
  for (const rank& each : victims_ | std::views::reverse) {
    const piece& own = pieces_[each.piece];
    if (policy_ == eviction::needed_last) return own.direct.next() > order ? std::optional(each.piece) : std::nullopt;
    if (order == 0 || (!own.is_ahead && own.direct.next() > order)) return each.piece;
  }
  return std::nullopt;
}

std::optional<piece_move> piece_table::begin_move(bool may_store) {
  if (wanted_.empty()) return std::nullopt;
  const use_order order = wanted_.begin()->first;
  const piece_index target = wanted_.begin()->piece;
  std::optional<piece_index> victim;
  if (frames_ >= capacity_) {
    const std::size_t most_ahead = std::max(capacity_ / tuning::frames_for_one_ahead, std::size_t{1});
    if (order != 0 && order != serving_ && ahead_ >= most_ahead) return std::nullopt;
    victim = victim_for(order);
    if (!victim || (!may_store && pieces_[*victim].is_live() && !pieces_[*victim].has_copy)) return std::nullopt;
  }
  if (order != 0) {
    serving_ = order;
    pieces_[target].is_ahead = true;
    ++ahead_;
  }
  return begin(victim, target);
}

std::optional<piece_move> piece_table::begin_filling(piece_index which) {
  const piece& own = pieces_[which];
  if (frames_ >= capacity_ || own.is_resident || own.is_moving || own.visits != 0) return std::nullopt;
  return begin(std::nullopt, which);
}

std::optional<piece_move> piece_table::begin_emptying() {
  if (victims_.empty()) return std::nullopt;
  const piece_index best = victims_.rbegin()->piece;
  if (pieces_[best].has_contents || pieces_[best].direct.first != nullptr) return std::nullopt;
  return begin(best, std::nullopt);
}

piece_move piece_table::begin(std::optional<piece_index> victim, std::optional<piece_index> target) {
  piece_move made{.victim = victim, .target = target};
  ++moves_;
  if (victim) {
    piece& own = pieces_[*victim];
    own.has_contents = own.is_live();
    made.stores = own.has_contents && !own.has_copy;
    own.has_copy = own.has_contents;
    own.is_resident = false;
    own.is_moving = true;
    note_arrived(own);
    file(*victim);
  } else {
    ++frames_;
  }
  if (target) {
    piece& own = pieces_[*target];
    made.loads = own.has_contents = own.has_copy = own.is_live();
    made.is_repeat = made.loads && std::exchange(own.was_loaded, true);
    made.user = own.direct.first != nullptr ? own.direct.first->user : nullptr;
    own.is_moving = true;
    file(*target);
  }
  return made;
}

void piece_table::end_move(const piece_move& done) {
  --moves_;
  if (done.victim) {
    pieces_[*done.victim].is_moving = false;
    file(*done.victim);
  }
  if (!done.target) return void(--frames_);
  piece& own = pieces_[*done.target];
  own.is_moving = false;
  own.is_resident = true;
  own.last_use = ++ticks_;
  file(*done.target);
}

void piece_table::undo_move(const piece_move& failed, bool is_full) {
  --moves_;
  --frames_;
  if (is_full) capacity_ = frames_;
  if (!failed.target) return;
  pieces_[*failed.target].is_moving = false;
  note_arrived(pieces_[*failed.target]);
  file(*failed.target);
}

void piece_table::forget_copy(piece_index which) { pieces_[which].has_copy = false; }

std::size_t piece_table::spilled() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(pieces_, [](const piece& each) { return each.has_contents && !each.is_resident; }));
}

}  // namespace sluice::detail::schedule
