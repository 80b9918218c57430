#include "runtime/spoilage.hpp"

#include "runtime/site.hpp"
#include "runtime/waiter.hpp"

namespace sluice::detail {

/// Shared by all the bytes that it spoils, and only ever touched under the lock.
struct failure {
  std::string text;
  bool is_seen = false;
};

spoilage::cause_ptr spoilage::make_failure(std::string text) {
  auto made = std::make_unique<failure>(failure{.text = std::move(text)});
  const auto place = failures_.insert(failures_.end(), made.get());
  is_active_ = true;
  return {made.release(), [this, place](failure* last) {
            report(*last);
            failures_.erase(place);
            is_active_ = !failures_.empty();
            delete last;
          }};
}

void spoilage::report(failure& cause) {
  if (&cause == loss_.get() && !loss_has_hit_) return;
  if (std::exchange(cause.is_seen, true)) return;
  reports_.push_back(cause.text);
  has_reports_ = true;
}

void spoilage::assign(storage& memory, byte_range bytes, const cause_ptr& cause) {
  if (memory.is_abandoned || (!cause && !memory.spoiled)) return;
  if (!memory.spoiled) memory.spoiled = std::make_unique<interval_map<cause_ptr>>();
  memory.spoiled->assign(bytes, cause);
  if (memory.spoiled->empty()) memory.spoiled.reset();
}

spoilage::cause_ptr spoilage::cause_against(const task& next) {
  cause_ptr found = loss_;
  for (const access& each : next.accesses()) {
    const bool needs_contents = each.mode != access_mode::overwrite && !each.ignores_spoil && !next.carries_spoil;
    if (found || !each.memory->spoiled || !(needs_contents || each.memory->is_abandoned)) continue;
    each.memory->spoiled->visit(each.bytes, [&](byte_range /*part*/, const cause_ptr& cause) {
      if (!found) found = cause;
    });
  }
  return found;
}

void spoilage::refuse(task& next, const cause_ptr& cause) {
  if (cause == loss_) {
    loss_has_hit_ = true;
  } else {
    for (const access& each : next.accesses()) {
      // A caller that only moves borrowed bytes leaves them as spoiled, or as sound, as they were.
      if (each.writes() && next.op != operation::caller_call) assign(*each.memory, each.bytes, cause);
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

void spoilage::carry(const access& from, const access& to) {
  assign(*to.memory, to.bytes, nullptr);
  if (!from.memory->spoiled) return;
  const index_t shift = to.bytes.begin - from.bytes.begin;
  from.memory->spoiled->visit(from.bytes, [&](byte_range part, const cause_ptr& cause) {
    assign(*to.memory, {.begin = part.begin + shift, .end = part.end + shift}, cause);
  });
}

bool spoilage::admit_slowly(task& next) {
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
    if (each.mode == access_mode::overwrite) assign(*each.memory, each.bytes, nullptr);
  }
  return true;
}

std::string spoilage::objection_to(const task& refused) {
  const std::scoped_lock lock(mutex_);
  const cause_ptr cause = cause_against(refused);
  return cause ? cause->text : "it was cancelled";
}

void spoilage::fail(task& failed, std::string_view cause, bool is_seen) {
  const std::scoped_lock lock(mutex_);
  const cause_ptr made = loss_ ? loss_ : make_failure(describe(failed) + " failed: " + std::string(cause));
  made->is_seen = made->is_seen || is_seen;
  refuse(failed, made);
}

void spoilage::notify(std::string text) {
  const std::scoped_lock lock(mutex_);
  reports_.push_back(std::move(text));
  has_reports_ = true;
}

void spoilage::lose_device(std::string cause) {
  const std::scoped_lock lock(mutex_);
  if (!loss_) loss_ = make_failure(std::move(cause));
}

bool spoilage::is_device_lost() {
  const std::scoped_lock lock(mutex_);
  return loss_ != nullptr;
}

void spoilage::abandon(storage& memory, std::string cause, bool is_seen) {
  const std::scoped_lock lock(mutex_);
  const cause_ptr made = make_failure(std::move(cause));
  made->is_seen = is_seen;
  assign(memory, {.begin = 0, .end = std::max<index_t>(memory.bytes, 1)}, made);
  memory.is_abandoned = true;
  report(*made);
}

void spoilage::forget_slowly(storage& memory) {
  const std::scoped_lock lock(mutex_);
  memory.spoiled.reset();
}

std::vector<byte_range> spoilage::sound_parts(const region& data) {
  const std::scoped_lock lock(mutex_);
  if (loss_) return {};
  if (!data.memory->spoiled) return {range_of(data)};
  std::vector<byte_range> parts;
  data.memory->spoiled->visit(range_of(data), [&](byte_range part, const cause_ptr& cause) {
    if (!cause) parts.push_back(part);
  });
  return parts;
}

std::string spoilage::take_unseen() {
  const std::scoped_lock lock(mutex_);
  for (failure* each : failures_) {
    if (loss_ ? each != loss_.get() : each->is_seen) continue;
    each->is_seen = true;
    return each->text;
  }
  return {};
}

void spoilage::report_all() {
  const std::scoped_lock lock(mutex_);
  for (failure* each : failures_) report(*each);
}

std::vector<std::string> spoilage::take_reports() {
  const std::scoped_lock lock(mutex_);
  has_reports_ = false;
  return std::exchange(reports_, {});
}

}  // namespace sluice::detail
