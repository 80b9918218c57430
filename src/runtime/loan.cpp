#include "runtime/loan.hpp"

#include <cstring>
#include <sluice/borrow.hpp>

#include "diagnose/checker.hpp"
#include "diagnose/timing.hpp"
#include "runtime/borrow_registry.hpp"
#include "runtime/recorder.hpp"
#include "runtime/site.hpp"
#include "runtime/this_thread.hpp"

namespace sluice::detail {

namespace {
[[noreturn]] void reject_expired(const site& at, const storage& lent) {
  reject(at, "the borrow of {} bytes has expired", {lent.bytes});
}
}  // namespace

storage_ref begin_borrow(const site& at, core& owner, const void* address, index_t bytes, bool writable) {
  owner.check_process(at);
  if (const recorder* recording = this_thread().recording) {
    recording->refuse(at, "would wait at its end, and the body is only recorded. Borrow before the loop");
  }
  if (address == nullptr && bytes != 0) reject(at, "the pointer to {} bytes is null", {bytes});
  const memory_kind kind =
      bytes == 0 ? memory_kind::device : blaming(at, [&] { return owner.device->classify(address, bytes); });
  storage_ref lent = make_storage(owner, kind, const_cast<void*>(address), bytes, false);
  lent.get()->lender = new loan(*lent.get(), writable, at.where);
  if (bytes != 0) borrows().add(at, address, bytes, writable);
  return lent;
}

void end_borrow(storage* memory) noexcept {
  const unrecorded at_once;
  if (!memory->owner->is_from_before_fork()) memory->lender->end();
}

char* loan::mirror_address(const site& at) {
  std::unique_lock lock(mutex_);
  if (mirror_.get() == nullptr && !is_expired_) {
    lock.unlock();  // Allocating may wait for a task that is about to use this borrow
    const unrecorded lasting;
    storage_ref made = allocate(at, *lent_.owner, lent_.bytes);
    lock.lock();
    if (mirror_.get() == nullptr && !is_expired_) mirror_ = std::move(made);
  }
  if (is_expired_) reject_expired(at, lent_);
  return mirror_.get()->address;
}

loan::ranges loan::held_by(const region& data, holder who) const {
  ranges parts;
  holders_.visit(range_of(data), [&](byte_range part, holder found) {
    if (found == who) parts.push_back(part);
  });
  return parts;
}

bool loan::is_on_device(const region& data) const {
  return held_by(data, holder::caller).empty() && held_by(data, holder::host).empty();
}

bool loan::is_readable_now(const region& data) const {
  const ranges parts = held_by(data, holder::caller);
  return lent_.kind == memory_kind::pageable && parts.size() == 1 && *parts.begin() == range_of(data);
}

void loan::upload(chain& tasks, const region& data) {
  for (const holder who : {holder::caller, holder::host}) {
    for (const byte_range part : held_by(data, who)) {
      const region from = part_of(&lent_, part);
      const region to = part_of(mirror_.get(), part);
      task* copy = is_readable_now(from) ? tasks.try_add_upload(address_of(to), address_of(from), to.bytes) : nullptr;
      if (copy != nullptr) {
        copy->add_access(from, access_mode::read);
        copy->add_access(to, access_mode::overwrite);
      } else {
        copy = &tasks.add_copy(from, to);
      }
      copy->carries_spoil = true;
      holders_.assign(part, holder::both);
    }
  }
}

void loan::download(chain& tasks, const region& data) {
  for (const byte_range part : held_by(data, holder::device)) {
    tasks.add_copy(part_of(mirror_.get(), part), part_of(&lent_, part)).carries_spoil = true;
    holders_.assign(part, holder::both);
  }
}

region loan::prepare(chain& tasks, const region& data, access_mode mode, side where) {
  if (recorder* recording = this_thread().recording) {
    recording->note_borrow(data, mode);
    return is_mirrored() ? part_of(mirror_.get(), range_of(data)) : data;
  }
  ++uses_;
  if (const auto& checks = lent_.owner->checks) checks->borrows.lend(data, tasks.at());
  if (!is_mirrored()) return data;
  if (mode != access_mode::overwrite) where == side::device ? upload(tasks, data) : download(tasks, data);
  return where == side::device ? part_of(mirror_.get(), range_of(data)) : data;
}

void loan::record(const region& data, access_mode mode, side where, access* made) {
  if (is_recording()) return;
  const bool is_managed = lent_.kind == memory_kind::managed;
  if (is_managed && where == side::device && made != nullptr) made->prefetches = !is_on_device(data);
  if (is_managed || (is_mirrored() && mode != access_mode::read)) {
    holders_.assign(range_of(data), where == side::device ? holder::device : holder::host);
  }
}

void loan::hand_back(const site& at, const region& data, waiter& sleeper) {
  std::unique_lock lock(mutex_);
  if (is_expired_) reject_expired(at, lent_);
  if (data.bytes != 0) hand_back_locked(lock, at, data, sleeper);
}

void loan::hand_back_locked(std::unique_lock<std::mutex>& lock, const site& at, const region& data, waiter& sleeper) {
  core& owner = *lent_.owner;
  chain tasks(owner, at);
  // A small result comes through pinned memory and this thread moves it, which spares a worker.
  // A task's body leaves that to a worker: its wait may be refused, and the result must not be lost.
  const ranges parts = lent_.kind == memory_kind::pageable ? held_by(data, holder::device) : ranges{};
  const bool is_mine = !parts.empty() && this_thread().running == nullptr;
  const index_t start = is_mine ? parts.begin()->begin : 0;
  const staging_block pinned(owner, is_mine ? (parts.end() - 1)->end - start : 0);
  if (pinned) {
    for (const byte_range part : parts) {
      const region from = part_of(mirror_.get(), part);
      task& copy = tasks.add_device_copy(pinned.data() + (part.begin - start), address_of(from), from.bytes);
      copy.add_access(from, access_mode::read);
      copy.add_access(part_of(&lent_, part), access_mode::overwrite);
      copy.carries_spoil = true;
    }
  } else if (is_mirrored()) {
    download(tasks, data);
  }

  task& last = tasks.add(pinned ? operation::caller_call : operation::signal, 2);
  last.add_access(data, pinned ? access_mode::update : access_mode::read)->only_observes = !pinned;
  if (mirror_.get() != nullptr) {
    access& readers = *last.add_access(part_of(mirror_.get(), range_of(data)), access_mode::read);
    readers.only_observes = readers.ignores_spoil = true;
  }
  tasks.wake_at_end(sleeper);
  if (lent_.kind != memory_kind::device) holders_.assign(range_of(data), holder::host);
  const std::uint64_t uses = ++uses_;
  borrow_watch* watch = owner.checks ? &owner.checks->borrows : nullptr;
  if (watch != nullptr) watch->begin_return(data);
  const bool is_still_there = writable_ || !is_expired_;
  tasks.post();
  lock.unlock();

  timed_wait(owner, at, sleeper);
  if (pinned) {
    if (watch != nullptr) watch->begin_write(data, at);
    unstage(data, parts, pinned.data(), sleeper.failure.empty());
    if (watch != nullptr) watch->end_write(data);
    owner.letters.post({letter::kind::finished, &last});
  }
  if (watch != nullptr && !sleeper.was_refused) watch->end_return(data, at, is_still_there);

  lock.lock();
  if (sleeper.was_refused || uses_ != uses) return;  // There may be pending tasks
  holders_.assign(range_of(data), holder::caller);
  if (data.bytes == lent_.bytes) uses_when_returned_ = uses;
}

void loan::unstage(const region& data, const ranges& parts, const char* staged, bool is_sound) const {
  const auto move = [&, start = parts.begin()->begin](byte_range part) {
    std::memcpy(lent_.address + part.begin, staged + (part.begin - start),
                static_cast<std::size_t>(part.end - part.begin));
  };
  for (const byte_range part : parts) {
    if (is_sound) {
      move(part);
    } else {
      for (const byte_range sound : lent_.owner->failures.sound_parts(part_of(data.memory, part))) move(sound);
    }
  }
}

void loan::end() noexcept {
  std::unique_lock lock(mutex_);
  is_expired_ = true;
  if (uses_ != uses_when_returned_) {
    waiter sleeper;
    sleeper.throws = false;
    const int unwinding = std::uncaught_exceptions() > 0 ? 1 : 0;
    waits_while_unwinding += unwinding;
    hand_back_locked(lock, {ending_a_borrow, made_}, part_of(&lent_, {.begin = 0, .end = lent_.bytes}), sleeper);
    waits_while_unwinding -= unwinding;
  }
  mirror_ = {};
  if (lent_.bytes != 0) borrows().remove(lent_.address, lent_.bytes, writable_);
}

loan_lock::loan_lock(const site& at, std::span<const use> uses) {
  for (const use& each : uses) {
    loan* lender = loan_of(each.data);
    if (lender != nullptr && std::find(held_.begin(), held_.end(), lender) == held_.end()) held_.push_back(lender);
  }
  if (held_.empty()) return;
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any order serves that all threads share
  std::sort(held_.begin(), held_.end(), std::less<>());
  for (loan* each : held_) each->mutex_.lock();
  for (loan* each : held_) {
    if (!each->is_expired_) continue;
    unlock();
    reject_expired(at, each->lent_);
  }
}

void loan_lock::unlock() {
  for (loan* each : held_) each->mutex_.unlock();
  held_.clear();
}

}  // namespace sluice::detail
