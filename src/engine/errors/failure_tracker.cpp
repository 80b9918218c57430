#include "engine/errors/failure_tracker.hpp"

#include "base/host_reserve.hpp"
#include "base/site.hpp"
#include "engine/waiting/waiter.hpp"

namespace sluice::detail {

/// Shared by all the bytes that it spoils, and only ever touched under the lock.
struct failure {
  std::string text;
  std::uint64_t number;
  bool is_seen = false;
};

failure_tracker::cause_ptr failure_tracker::make_failure(std::string text) {
  auto made = std::make_unique<failure>(failure{.text = std::move(text), .number = ++failures_made_});
  unseen_.emplace(made->number, made.get());
  ++live_failures_;
  is_active_ = true;
  return {made.release(), [this](failure* last) {
            report(*last);
            unseen_.erase(last->number);
            is_active_ = --live_failures_ != 0;
            delete last;
          }};
}

void failure_tracker::report(failure& cause) {
  if (&cause == loss_.get() && !loss_has_hit_) return;
  if (std::exchange(cause.is_seen, true)) return;
  reports_.push_back(cause.text);
  has_reports_ = true;
}

void failure_tracker::assign(storage& memory, const byte_box& bytes, const cause_ptr& cause) {
  if (memory.is_abandoned || (!cause && !memory.spoiled)) return;
  if (!memory.spoiled) memory.spoiled = std::make_unique<interval_map<cause_ptr>>();
  memory.spoiled->assign(bytes, cause);
  if (memory.spoiled->empty()) memory.spoiled.reset();
}

failure_tracker::cause_ptr failure_tracker::cause_against(const task& next) {
  if (loss_) return loss_;
  for (const access& each : next.accesses()) {
    const bool needs_contents = each.mode != access_mode::overwrite && !each.ignores_spoil && !next.carries_spoil;
    if (!each.memory->spoiled || !(needs_contents || each.memory->is_abandoned)) continue;
    if (const auto first = each.memory->spoiled->first_in(each.box())) return first->second;
  }
  return nullptr;
}

void failure_tracker::refuse(task& next, const cause_ptr& cause) {
  if (cause == loss_) {
    loss_has_hit_ = true;
  } else {
    for (const access& each : next.accesses()) {
      if (each.writes() && next.op->spoils_output) assign(*each.memory, each.box(), cause);
    }
  }
  if (next.wakes == nullptr) return;
  next.wakes->failure = cause->text;
  if (next.wakes->throws) {
    cause->is_seen = true;
  } else {
    report(*cause);
  }
}

void failure_tracker::carry(const access& from, const access& to) {
  assign(*to.memory, to.box(), nullptr);
  if (!from.memory->spoiled) return;
  const index_t shift = to.bytes.begin - from.bytes.begin;  // They have one layout
  from.memory->spoiled->visit(from.box(), [&](byte_range part, const cause_ptr& cause) {
    assign(*to.memory, byte_box::of({.begin = part.begin + shift, .end = part.end + shift}), cause);
  });
}

bool failure_tracker::admit_slowly(task& next) {
  const must_allocate throughout;
  const std::scoped_lock lock(mutex_);
  if (const cause_ptr cause = cause_against(next)) {
    refuse(next, cause);
    return false;
  }
  if (next.carries_spoil) {
    carry(next.accesses()[0], next.accesses()[1]);
    return true;
  }
  for (const access& each : next.accesses()) {
    if (each.mode == access_mode::overwrite) assign(*each.memory, each.box(), nullptr);
  }
  return true;
}

std::string failure_tracker::objection_to(const task& refused) {
  const std::scoped_lock lock(mutex_);
  const cause_ptr cause = cause_against(refused);
  return cause ? cause->text : "it was cancelled";
}

void failure_tracker::fail(task& failed, std::string_view cause, bool is_seen) {
  const must_allocate throughout;
  const std::scoped_lock lock(mutex_);
  const cause_ptr made = loss_ ? loss_ : make_failure(describe(failed) + " failed: " + std::string(cause));
  made->is_seen = made->is_seen || is_seen;
  refuse(failed, made);
}

void failure_tracker::notify(std::string text) {
  const std::scoped_lock lock(mutex_);
  reports_.push_back(std::move(text));
  has_reports_ = true;
}

void failure_tracker::lose_device(std::string cause) {
  if (std::string better = explain_loss_(); !better.empty()) cause = std::move(better);
  const std::scoped_lock lock(mutex_);
  if (!loss_) loss_ = make_failure(std::move(cause));
}

bool failure_tracker::is_device_lost() {
  const std::scoped_lock lock(mutex_);
  return loss_ != nullptr;
}

void failure_tracker::abandon(storage& memory, std::string cause, bool is_seen) {
  const must_allocate throughout;
  const std::scoped_lock lock(mutex_);
  const cause_ptr made = make_failure(std::move(cause));
  made->is_seen = is_seen;
  assign(memory, byte_box::of({.begin = 0, .end = std::max<index_t>(memory.bytes, 1)}), made);
  memory.is_abandoned = true;
  report(*made);
}

void failure_tracker::forget_slowly(storage& memory) {
  const std::scoped_lock lock(mutex_);
  memory.spoiled.reset();
}

std::vector<byte_range> failure_tracker::sound_parts(const region& data) {
  const std::scoped_lock lock(mutex_);
  if (loss_) return {};
  if (!data.memory->spoiled) return {range_of(data)};
  std::vector<byte_range> parts;
  data.memory->spoiled->visit(range_of(data), [&](byte_range part, const cause_ptr& cause) {
    if (!cause) parts.push_back(part);
  });
  return parts;
}

std::string failure_tracker::take_unseen() {
  const std::scoped_lock lock(mutex_);
  if (loss_) {
    loss_->is_seen = true;
    return loss_->text;
  }
  while (!unseen_.empty()) {
    failure& oldest = *unseen_.extract(unseen_.begin()).mapped();
    if (!std::exchange(oldest.is_seen, true)) return oldest.text;
  }
  return {};
}

void failure_tracker::report_all() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [number, each] : unseen_) report(*each);
}

std::vector<std::string> failure_tracker::take_reports() {
  const std::scoped_lock lock(mutex_);
  has_reports_ = false;
  return std::exchange(reports_, {});
}

}  // namespace sluice::detail
