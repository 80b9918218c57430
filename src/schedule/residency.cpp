#include "schedule/residency.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "schedule/tuning.hpp"

namespace sluice::detail::schedule {

namespace {

/// The call that would hold its pieces, if any.
template <std::convertible_to<residency::user> User>
User* call_of(User& next) {
  User* whole = next.scratch_of != nullptr ? next.scratch_of : &next;
  return whole->what == residency::role::call ? whole : nullptr;
}

}  // namespace

void residency::add(user& next, std::span<const piece_need> needs) {
  next.order_ = ++last_order_;
  next.state_ = user::state::idle;
  next.is_blocked_ = false;
  next.uses_.clear();
  for (const piece_need& each : needs) {
    next.uses_.push_back(
        {.need = each, .order = next.order_, .user = next.payload, .needs_frame = next.what != role::copier});
  }
  if (next.what == role::claim) return;
  for (piece_use& each : next.uses_) table_.add(each);
}

void residency::remove(user& done) {
  std::erase(offers_, &done);
  if (done.what != role::claim) {
    for (piece_use& each : done.uses_) table_.remove(each);
  }
  withdraw(done);
  done.uses_.clear();
}

void residency::withdraw(user& started) {
  if (started.state_ == user::state::waiting) stop_waiting(started);
  if (started.is_granted()) count_active(started, -1);
  started.state_ = user::state::idle;
  unpin(started);
  has_progressed_ = true;
  offer_deferred();
}

void residency::set_blocked(user& started, bool is_blocked) {
  if (started.is_granted()) count_active(started, -1);
  started.is_blocked_ = is_blocked;
  refused_up_to_ = 0;
  if (started.is_granted()) count_active(started, 1);
  has_progressed_ = true;
  offer_deferred();
}

void residency::count_active(const user& of, int change) {
  if (of.what != role::claim && !of.is_blocked_) active_ += change;
}

std::optional<piece_index> residency::last_absent(const user& of) const {
  for (const piece_use& each : of.uses_ | std::views::reverse) {
    if (!table_.is_resident(each.need.piece)) return each.need.piece;
  }
  return std::nullopt;
}

std::size_t residency::unpinned(const user& of) const {
  return static_cast<std::size_t>(
      std::ranges::count_if(of.uses_, [&](const piece_use& each) { return !table_.is_pinned(each.need.piece); }));
}

bool residency::is_crowded(const user& pending, std::span<const piece_need> claim) const {
  if (pending.pieces() + claim.size() + table_.claimed() <= table_.most_frames()) return false;
  const auto is_new = [&](const piece_need& each) { return !table_.is_claimed(each.piece); };
  const auto own = std::ranges::count_if(pending.uses_, [&](const piece_use& each) {
    return is_new(each.need) && !std::ranges::binary_search(claim, each.need.piece, {}, &piece_need::piece);
  });
  return static_cast<std::size_t>(own + std::ranges::count_if(claim, is_new)) + table_.claimed() > table_.most_frames();
}

bool residency::has_room_for(const user& next) const {
  const std::size_t more = unpinned(next);
  return more == 0 || table_.pinned() + more <= table_.capacity();
}

bool residency::is_relaxed() const { return active_ == 0 || stalled_for_ >= tuning::patience_for_frames; }

bool residency::is_small(std::size_t more) const {
  return small_pieces_ + more <= table_.capacity() / tuning::frames_for_one_of_small_calls;
}

bool residency::is_fair(const user& next) const {
  if (next.uses_.empty()) return true;
  const user* call = call_of(next);
  if (call != nullptr && !call->is_large_ && large_calls_ != 0 && !is_small(next.pieces())) {
    return (active_ == 0 || stalled_for_ >= tuning::patience_for_any_frame) &&
           std::ranges::none_of(wanting_scratch_, &user::is_large_);
  }
  return is_relaxed() || starved_ == 0 || starved_ == next.order_ || next.what == role::claim;
}

void residency::pin(user& next) {
  if (std::exchange(next.has_pins_, true)) return;
  for (const piece_use& each : next.uses_) table_.pin(each.need.piece, next.what == role::claim);
  user* call = call_of(next);
  if (call == nullptr || call->is_large_) return;
  if (is_small(next.pieces())) {
    call->small_pieces_ += next.pieces();
    small_pieces_ += next.pieces();
    return;
  }
  small_pieces_ -= std::exchange(call->small_pieces_, 0);
  call->is_large_ = true;
  ++large_calls_;
  has_progressed_ = true;
  stalled_for_ = {};
}

void residency::unpin(user& done) {
  if (!std::exchange(done.has_pins_, false)) return;
  for (const piece_use& each : done.uses_) table_.unpin(each.need.piece, done.what == role::claim);
  small_pieces_ -= std::exchange(done.small_pieces_, 0);
  if (std::exchange(done.is_large_, false)) --large_calls_;
}

void residency::grant(user& next) {
  pin(next);
  for (const piece_use& each : next.uses_) {
    if (each.need.writes) table_.note_write(each.need.piece);
  }
  next.state_ = user::state::granted;
  has_asked_again_ = false;
  count_active(next, 1);
  if (user* call = next.scratch_of; call != nullptr && std::exchange(call->is_blocked_, false)) count_active(*call, 1);
}

bool residency::try_start(user& next, bool is_ready) {
  if (next.what == role::copier) return true;
  if (next.state_ != user::state::idle) return next.is_granted();
  if (!last_absent(next) && has_room_for(next) && is_fair(next)) {
    grant(next);
    offer_deferred();
    return true;
  }
  if (is_ready) wait(next);
  return false;
}

void residency::wait(user& next) {
  if (waiting_.empty()) has_progressed_ = true;
  if (next.what == role::claim || (!waiting_.empty() && waiting_.begin()->second->source != next.source)) {
    urgent_.emplace(next.order_, &next);
  }
  waiting_.emplace(next.order_, &next);
  if (next.scratch_of != nullptr) wanting_scratch_.push_back(next.scratch_of);
  next.state_ = user::state::waiting;
  next.watches_ = last_absent(next);
  next.watches_ ? void(watchers_.emplace(*next.watches_, next.order_)) : void(deferred_.emplace(next.order_, &next));
}

void residency::stop_waiting(user& next) {
  if (const auto watched = std::exchange(next.watches_, std::nullopt)) watchers_.erase({*watched, next.order_});
  waiting_.erase(next.order_);
  deferred_.erase(next.order_);
  urgent_.erase(next.order_);
  std::erase(wanting_scratch_, next.scratch_of);
  if (next.has_pins_) --hurried_;
  if (starved_ == next.order_) starved_ = 0;
  next.state_ = user::state::idle;
}

// Only a hurried user is granted here. The scheduler may have no room for another yet, and its pins would idle.
void residency::look_again(user& waiting) {
  if (waiting.watches_) watchers_.erase({*waiting.watches_, waiting.order_});
  deferred_.erase(waiting.order_);
  waiting.watches_ = last_absent(waiting);
  if (waiting.watches_) return void(watchers_.emplace(*waiting.watches_, waiting.order_));
  if (!waiting.has_pins_ && (waiting.what == role::claim || !has_room_for(waiting) || !is_fair(waiting))) {
    return void(deferred_.emplace(waiting.order_, &waiting));
  }
  stop_waiting(waiting);
  if (waiting.has_pins_) grant(waiting);
  offers_.push_back(&waiting);
}

// One at a time, or each end would go through them all.
void residency::offer_deferred() {
  if (!deferred_.empty()) look_again(*deferred_.begin()->second);
}

void residency::end_move(const piece_move& done) {
  table_.end_move(done);
  has_progressed_ = true;
  while (done.target) {
    const auto next = watchers_.lower_bound({*done.target, 0});
    if (next == watchers_.end() || next->first != *done.target) break;
    look_again(*waiting_.at(next->second));
  }
}

bool residency::try_hurrying(user& waiting) {
  if (waiting.has_pins_ || !has_room_for(waiting) || !is_fair(waiting)) return false;
  hurry(waiting);
  return true;
}

void residency::hurry(user& waiting) {
  pin(waiting);
  ++hurried_;
  urgent_.erase(waiting.order_);
  if (starved_ == waiting.order_) starved_ = 0;
  look_again(waiting);
}

// With `is_idle`, nothing would happen otherwise, and any user that fits will do.
void residency::hurry_next(duration now, bool is_idle) {
  if (waiting_.empty()) return;
  user* due = nullptr;
  if (std::exchange(oldest_, waiting_.begin()->first) != waiting_.begin()->first) oldest_since_ = now;
  if (starved_ != 0) {
    due = waiting_.at(starved_);
  } else if (now - oldest_since_ >= tuning::patience_for_frames && !waiting_.begin()->second->has_pins_) {
    due = waiting_.begin()->second;
  } else if (!urgent_.empty() && hurried_ == 0) {
    due = urgent_.begin()->second;
  }
  if (due != nullptr) {
    starved_ = due->order_;
    if (try_hurrying(*due)) return;
  }
  if (!is_idle) return;
  for (const auto& [order, each] : waiting_) {
    if (try_hurrying(*each)) return;
  }
}

residency::user* residency::hopeless(duration now) {
  user* oldest = waiting_.begin()->second;
  if (oldest->pieces() > table_.capacity() || oldest->order_ <= refused_up_to_) return oldest;
  if (now - last_progress_ < tuning::patience_for_any_frame) return nullptr;
  const auto blocker = std::ranges::find_if(waiting_, [](const auto& each) { return each.second->is_nested; });
  if (blocker != waiting_.end()) return blocker->second;
  refused_up_to_ = last_order_;
  return oldest;
}

void residency::refuse(user& waiting) {
  has_asked_again_ = false;
  stop_waiting(waiting);
  unpin(waiting);
  waiting.state_ = user::state::refused;
  offers_.push_back(&waiting);
}

std::optional<piece_move> residency::plan(duration now, bool may_store) {
  if (std::exchange(has_progressed_, false) || table_.moves() != 0) last_progress_ = now;
  stalled_for_ = waiting_.empty() ? duration() : now - last_progress_;
  hurry_next(now, false);
  if (auto next = table_.begin_move(may_store)) return next;
  if (table_.moves() != 0 || !is_relaxed() || !offers_.empty()) return std::nullopt;

  hurry_next(now, true);
  if (auto next = table_.begin_move(may_store)) return next;
  if (active_ != 0 || table_.has_visits() || waiting_.empty()) return std::nullopt;
  if (!std::exchange(has_asked_again_, true) && table_.try_restoring_capacity()) return table_.begin_move(may_store);
  for (const auto& [order, each] : waiting_) {
    if (each->scratch_of == nullptr || each->has_pins_ || !has_room_for(*each)) continue;
    hurry(*each);  // Out of turn, as its call may then end and make room
    return table_.begin_move(may_store);
  }
  if (user* lost = hopeless(now)) refuse(*lost);
  return std::nullopt;
}

}  // namespace sluice::detail::schedule
