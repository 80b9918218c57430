// The calls that wait for results.
#include <cstring>

#include "base/site.hpp"
#include "submit/borrow_state.hpp"
#include "submit/ownership.hpp"
#include "task/tuning.hpp"

namespace sluice::detail {

namespace {

/// Pinned memory for a small result. The smallest come in flagged words, which tell of their arrival sooner than an
/// event would.
class landing {
 public:
  landing(memory_pools& pools, index_t bytes)
      : bytes_(bytes),
        words_(bytes <= tuning::flagged_bytes ? divide_up(bytes, flagged_word::data_bytes) : 0),
        pinned_(pools, words_ != 0 ? words_ * size_of<flagged_word> : bytes) {}

  explicit operator bool() const { return static_cast<bool>(pinned_); }

  task& add_copy(chain& tasks, const void* from) const {
    std::fill_n(words(), words_, flagged_word{});
    return tasks.add_device_copy({.to = pinned_.data(),
                                  .from = from,
                                  .bytes = bytes_,
                                  .form = words_ != 0 ? copy_form::flagged : copy_form::plain});
  }

  void unpack(void* to) const {
    if (words_ == 0) std::memcpy(to, pinned_.data(), static_cast<std::size_t>(bytes_));
    for (index_t k = 0; k < words_; ++k) {
      const index_t first = k * flagged_word::data_bytes;
      std::copy_n(words()[k].data, least(flagged_word::data_bytes, bytes_ - first),
                  static_cast<unsigned char*>(to) + first);
    }
  }

 private:
  [[nodiscard]] flagged_word* words() const { return reinterpret_cast<flagged_word*>(pinned_.data()); }

  index_t bytes_;
  index_t words_;
  staging_block pinned_;
};

}  // namespace

void read_bytes(const site& at, const region& from, void* to) {
  if (from.memory == nullptr && from.bytes == 0) return;
  const std::array<use, 1> uses{{{.data = from}}};
  core& owner = owner_of(at, uses);
  check_may_wait(at);
  const must_allocate throughout;
  chain tasks(owner, at);
  borrow_lock lock(at, uses);
  if (from.bytes == 0) return;

  const borrow_state* borrow = borrow_of(from);
  const bool on_host = borrow != nullptr && borrow->is_mirrored() && !borrow->is_on_device(from);
  const region source = prepare(tasks, from, access_mode::read, on_host ? side::host : side::device);
  // The device copies a small result to pinned memory, along with those of other threads.
  // For the rest this thread takes its turn as a task, and copies for itself.
  const landing pinned(owner.pools, on_host ? 0 : from.bytes);
  task& read = pinned ? pinned.add_copy(tasks, address_of(source)) : tasks.add(operations::submitters_copy, 1);
  read.add_access(source, access_mode::read);
  waiter sleeper;
  tasks.wake_at_end(sleeper);
  const copy_arguments copy{.to = to, .from = address_of(source), .bytes = from.bytes};
  const memory_kind kind = source.memory->kind;
  tasks.post();
  lock.unlock();
  timed_wait(owner, at, sleeper);

  if (sleeper.failure.empty() && pinned) {
    pinned.unpack(to);
  } else if (sleeper.failure.empty()) {
    try {
      owner.runner.copy_now(at, copy, memory_kind::pageable, kind);
    } catch (const std::exception& cause) {
      sleeper.failure = cause.what();
    }
  }
  if (!pinned && !sleeper.was_refused) owner.queue.post({queue_entry::kind::finished, &read});
  check_answer(at, sleeper);
}

void wait_for(const site& at, const region& data) {
  if (data.memory == nullptr && data.bytes == 0) return;
  const std::array<use, 1> uses{{{.data = data}}};
  core& owner = owner_of(at, uses);
  check_may_wait(at);
  const must_allocate throughout;
  waiter sleeper;
  if (borrow_state* borrow = borrow_of(data)) {
    borrow->hand_back(at, data, sleeper);
  } else if (data.bytes != 0) {
    chain tasks(owner, at);
    tasks.add(operations::signal, 1, data.is_box()).add_access(data, access_mode::read)->only_observes = true;
    tasks.wake_at_end(sleeper);
    tasks.post();
    timed_wait(owner, at, sleeper);
  }
  check_answer(at, sleeper);
}

bool is_ready(const site& at, const region& data) {
  const std::array<use, 1> uses{{{.data = data}}};
  owner_of(at, uses);
  const std::uint64_t ended = data.memory->writes_ended.load(std::memory_order_acquire);
  return ended == data.memory->writes_submitted.load(std::memory_order_relaxed);
}

}  // namespace sluice::detail
