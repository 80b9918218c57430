#include "submit/borrow_state.hpp"

#include <cstring>
#include <sluice/borrow.hpp>

#include "base/site.hpp"
#include "memory/borrow_registry.hpp"
#include "submit/ownership.hpp"
#include "submit/recorder.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

namespace {
[[noreturn]] void reject_expired(const site& at, const storage& lent) {
  reject(at, "the borrow of {} bytes has expired", {lent.bytes});
}
}  // namespace

storage_ref begin_borrow(const site& at, core& owner, const void* address, index_t bytes, bool writable) {
  check_usable(at, owner);
  if (const recorder* recording = this_thread().recording) {
    recording->refuse(at, "would wait at its end, and the body is only recorded. Borrow before the loop");
  }
  if (address == nullptr && bytes != 0) reject(at, "the pointer to {} bytes is null", {bytes});
  const memory_kind kind =
      bytes == 0 ? memory_kind::device : blaming(at, [&] { return owner.device->classify(address, bytes); });
  storage_ref lent = owner.make_storage(at, kind, bytes);
  lent.get()->address = static_cast<char*>(const_cast<void*>(address));
  lent.get()->borrow = new borrow_state(*lent.get(), writable, at.where);
  if (bytes != 0) borrows().add(at, address, bytes, writable);
  return lent;
}

storage_ref begin_symbol_borrow(const site& at, core& owner, const void* symbol, index_t bytes, bool writable,
                                void* (*address_of_symbol)(const void*)) {
  check_usable(at, owner);
  if (!is_gpu(owner)) reject(at, "a symbol needs a GPU, and this runtime is on the CPU");
  void* address = nullptr;
  blaming(at, [&] { owner.device->with_device([&] { address = address_of_symbol(symbol); }); });
  storage_ref lent = begin_borrow(at, owner, address, bytes, writable);
  lent.get()->borrow->is_symbol = true;
  return lent;
}

void end_borrow(storage* memory) noexcept { memory->owner->maker->end_borrow(memory); }

char* borrow_state::mirror_address(const site& at) {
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

borrow_state::ranges borrow_state::parts_where(const interval_map<bool>& state, const region& data, bool value) {
  ranges parts;
  if (state.is_all(range_of(data), !value)) return parts;
  state.visit(box_of(data), [&](byte_range part, bool found) {
    if (found == value) parts.push_back(part);
  });
  return parts;
}

// Boxes leave the maps in rows. Parts of one length, each a row below the last, make a box again.
template <std::invocable<region> Each>
void borrow_state::visit_gathered(const ranges& parts, const region& data, const Each& each) const {
  index_t total = 0;
  for (const byte_range part : parts) total += part.end - part.begin;
  if (total == data.bytes) return each(data);
  std::map<index_t, byte_box> by_next_row;
  for (const byte_range part : parts) {
    byte_box box = byte_box::of(part);
    if (const auto above = by_next_row.find(part.begin);
        above != by_next_row.end() && above->second.layout.run == box.layout.run) {
      box = by_next_row.extract(above).mapped();
      box.layout.axes[0] = {.count = std::max<index_t>(box.layout.axes[0].count, 1) + 1, .pitch = row_pitch_};
    }
    by_next_row.emplace(part.begin + row_pitch_, box);
  }
  for (const auto& [next_row, box] : by_next_row) each(part_of(&lent_, box));
}

void borrow_state::note_box_on_device(const region& data, bool is_written) {
  constexpr std::size_t most_boxes = 65'536;
  if (boxes_on_device_.size() == most_boxes) boxes_on_device_.clear();
  boxes_on_device_[box_of(data)] = is_written;
}

void borrow_state::note_write(const region& data, side where) {
  const byte_box bytes = box_of(data);
  if (where == side::host) {
    boxes_on_device_ = box_map();
  } else if (data.is_box()) {
    if (const auto known = boxes_on_device_.find(bytes); known != boxes_on_device_.end() && known->second) return;
    note_box_on_device(data, true);
  }
  is_on_device_.assign(bytes, where == side::device);
  is_stale_on_host_.assign(bytes, where == side::device);
  is_lent_.assign(bytes, true);
}

bool borrow_state::is_on_device(const region& data) const {
  return is_on_device_.is_all(range_of(data), true) || (data.is_box() && boxes_on_device_.contains(box_of(data)));
}

bool borrow_state::is_readable_now(const region& data) const {
  return lent_.kind == memory_kind::pageable && !is_lent_.first_in(range_of(data));
}

void borrow_state::upload(chain& tasks, const region& data) {
  if (is_on_device(data)) return;
  const auto upload_range = [&](byte_range part, bool is_lent) {
    const region from = part_of(&lent_, part);
    const region to = part_of(mirror_.get(), part);
    const bool may_read_now = !is_lent && lent_.kind == memory_kind::pageable;
    task* copy = may_read_now ? tasks.try_add_upload(address_of(to), address_of(from), to.bytes) : nullptr;
    if (copy == nullptr) return tasks.add_copy(from, to, true);
    copy->add_access(from, access_mode::read);
    copy->add_access(to, access_mode::overwrite);
    copy->carries_spoil = true;
  };
  visit_gathered(parts_where(is_on_device_, data, false), data, [&](const region& missing) {
    if (missing.is_box()) {
      tasks.add_copy(missing, same_part_of(mirror_.get(), missing), true);
    } else {
      is_lent_.visit(range_of(missing), upload_range);
    }
    is_on_device_.assign(box_of(missing), true);
    is_lent_.assign(box_of(missing), true);
  });
  if (data.is_box()) note_box_on_device(data, false);
}

void borrow_state::download(chain& tasks, const region& data) {
  const ranges stale = parts_where(is_stale_on_host_, data, true);
  if (stale.empty()) return;
  visit_gathered(stale, data,
                 [&](const region& part) { tasks.add_copy(same_part_of(mirror_.get(), part), part, true); });
  is_stale_on_host_.assign(box_of(data), false);
  boxes_on_device_ = box_map();
}

region borrow_state::prepare(chain& tasks, const region& data, access_mode mode, side where) {
  if (recorder* recording = this_thread().recording) {
    recording->note_borrow(data, mode);
    return is_mirrored() ? same_part_of(mirror_.get(), data) : data;
  }
  ++uses_;
  if (const auto& watch = lent_.owner->diagnostics) watch->on_borrow_use(data, tasks.at());
  if (!is_mirrored()) return data;
  if (has_gaps(data)) row_pitch_ = box_of(data).merged().layout.axes[0].pitch;
  if (mode != access_mode::overwrite) where == side::device ? upload(tasks, data) : download(tasks, data);
  return where == side::device ? same_part_of(mirror_.get(), data) : data;
}

void borrow_state::record(const region& data, access_mode mode, side where, access* made) {
  if (is_recording()) return;
  const bool is_managed = lent_.kind == memory_kind::managed;
  if (is_managed && where == side::device && made != nullptr) made->prefetches = !is_on_device(data);
  if (is_managed || (is_mirrored() && mode != access_mode::read)) note_write(data, where);
}

void borrow_state::hand_back(const site& at, const region& data, waiter& sleeper) {
  std::unique_lock lock(mutex_);
  if (is_expired_) reject_expired(at, lent_);
  if (data.bytes != 0) hand_back_locked(lock, at, data, sleeper);
}

void borrow_state::hand_back_locked(std::unique_lock<std::mutex>& lock, const site& at, const region& data,
                                    waiter& sleeper) {
  const must_allocate throughout;
  core& owner = *lent_.owner;
  chain tasks(owner, at);
  // A small result comes through pinned memory and this thread moves it, which spares a worker.
  // A task's body leaves that to a worker: its wait may be refused, and the result must not be lost.
  // So does a borrow with boxes, whose parts may be many.
  const bool may_stage = lent_.kind == memory_kind::pageable && row_pitch_ == 0 && !data.is_box();
  const ranges parts = may_stage ? parts_where(is_stale_on_host_, data, true) : ranges{};
  const bool is_mine = !parts.empty() && this_thread().running == nullptr;
  const index_t start = is_mine ? parts.begin()->begin : 0;
  const staging_block pinned(owner.pools, is_mine ? (parts.end() - 1)->end - start : 0);
  if (pinned) {
    for (const byte_range part : parts) {
      const region from = part_of(mirror_.get(), part);
      task& copy = tasks.add_device_copy(
          {.to = pinned.data() + (part.begin - start), .from = address_of(from), .bytes = from.bytes});
      copy.add_access(from, access_mode::read);
      copy.add_access(part_of(&lent_, part), access_mode::overwrite);
      copy.carries_spoil = true;
    }
  } else if (is_mirrored()) {
    download(tasks, data);
  }

  task& last = tasks.add(pinned ? operations::submitters_copy : operations::signal, 2, data.is_box());
  last.add_access(data, pinned ? access_mode::update : access_mode::read)->only_observes = !pinned;
  if (mirror_.get() != nullptr) {
    access& readers = *last.add_access(same_part_of(mirror_.get(), data), access_mode::read);
    readers.only_observes = readers.ignores_spoil = true;
  }
  tasks.wake_at_end(sleeper);
  if (lent_.kind != memory_kind::device) note_write(data, side::host);
  const std::uint64_t uses = ++uses_;
  hooks* watch = owner.diagnostics.get();
  if (watch != nullptr) watch->begin_return(data);
  const bool is_still_there = writable_ || !is_expired_;
  tasks.post();
  lock.unlock();

  timed_wait(owner, at, sleeper);
  if (pinned) {
    if (watch != nullptr) watch->begin_write(data, at);
    unstage(data, parts, pinned.data(), sleeper.failure.empty());
    if (watch != nullptr) watch->end_write(data);
    owner.queue.post({queue_entry::kind::finished, &last});
  }
  if (watch != nullptr && !sleeper.was_refused) watch->end_return(data, at, is_still_there);

  lock.lock();
  if (sleeper.was_refused || uses_ != uses) return;  // There may be pending tasks
  is_lent_.assign(box_of(data), false);
  if (data.bytes == lent_.bytes) uses_when_returned_ = uses;
}

void borrow_state::unstage(const region& data, const ranges& parts, const char* staged, bool is_sound) const {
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

void borrow_state::end() noexcept {
  std::unique_lock lock(mutex_);
  is_expired_ = true;
  if (uses_ != uses_when_returned_) {
    waiter sleeper;
    sleeper.throws = false;
    sleeper.loses_data = "a borrow ended with tasks pending";
    const int unwinding = std::uncaught_exceptions() > 0 ? 1 : 0;
    this_process.waits_while_unwinding += unwinding;
    hand_back_locked(lock, {ending_a_borrow, made_}, part_of(&lent_, {.begin = 0, .end = lent_.bytes}), sleeper);
    this_process.waits_while_unwinding -= unwinding;
  }
  mirror_ = {};
  if (lent_.bytes != 0) borrows().remove(lent_.address, lent_.bytes, writable_);
}

void borrow_lock::lock(const site& at, std::span<const use> uses) {
  for (const use& each : uses) {
    if (borrow_state* borrow = borrow_of(each.data)) held_.push_back(borrow);
  }
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any order serves that all threads share
  std::sort(held_.begin(), held_.end(), std::less<>());
  held_.erase_from(std::unique(held_.begin(), held_.end()));
  unfailing_.emplace();
  for (borrow_state* each : held_) each->mutex_.lock();
  for (borrow_state* each : held_) {
    if (!each->is_expired_) continue;
    unlock();
    reject_expired(at, each->lent_);
  }
}

void borrow_lock::unlock() {
  for (borrow_state* each : held_) each->mutex_.unlock();
  held_.clear();
  unfailing_.reset();
}

}  // namespace sluice::detail
