#include "submit/chain.hpp"

#include <cstring>

#include "base/host_reserve.hpp"
#include "base/site.hpp"
#include "engine/lifetime/exit.hpp"
#include "engine/request.hpp"
#include "engine/waiting/nested_wait.hpp"
#include "submit/fit.hpp"
#include "submit/recorder.hpp"
#include "task/byte_kernels.hpp"
#include "task/this_thread.hpp"
#include "task/timing.hpp"
#include "task/tuning.hpp"

namespace sluice::detail {

namespace {

struct worker_copy {
  task_runner* runner;
  site at;
  copy_arguments copy;
  memory_kind to;
  memory_kind from;

  static void run(void* arguments, stream_handle /*stream*/) {
    const auto& self = *static_cast<worker_copy*>(arguments);
    self.runner->copy_now(self.at, self.copy, self.to, self.from);
  }

  static constexpr operation op{.started_by = starter::worker, .is_transfer = true};
};

struct worker_box_copy : worker_copy {
  box_layout layout;

  static void run(void* arguments, stream_handle /*stream*/) {
    const auto& self = *static_cast<worker_box_copy*>(arguments);
    self.runner->copy_box_now(self.at, self.copy, self.layout, self.to, self.from);
  }
};

box_arguments arguments_between(const region& from, const region& to) {
  return {.to = address_of(to),
          .from = address_of(from),
          .bytes = to.bytes,
          .to_layout = box_of(to).merged().layout,
          .from_layout = box_of(from).merged().layout,
          .word = {}};
}

// CUDA makes the calling thread do, or wait for, the other copies.
bool is_for_device(memory_kind to, memory_kind from) {
  return to != memory_kind::pageable && from != memory_kind::pageable &&
         (to != memory_kind::pinned || from != memory_kind::pinned);
}

// Tracking tasks may take far more memory than their records. If it cannot be set aside, the dispatcher must catch
// up, so that a shortage shows before more is submitted.
void cover_unread(core& owner, index_t blocks) {
  if (try_reserve_host_memory(blocks * tuning::reserve_for_a_block)) return;
  request(request::kind::count).ask(owner.queue);
}

}  // namespace

void abandon(memory_pools& pools, task* unposted) noexcept {
  unposted->end_arguments();
  if (unposted->staging.address != nullptr) pools[memory_kind::pinned].give_back({&unposted->staging, 1});
  if (unposted->extra != nullptr) unposted->extra->release();
  recycle(unposted);
}

chain::~chain() {
  while (first_ != nullptr) abandon(owner_.pools, std::exchange(first_, first_->next));
  if (extra_ != nullptr) extra_->release();
}

void chain::append(task& next) {
  (last_ == nullptr ? first_ : last_->next) = &next;
  last_ = &next;
}

task& chain::add(const operation& op, std::size_t accesses, bool has_box) {
  task& next = *make_task(at_, op);
  append(next);
  next.reserve_accesses(accesses, has_box);
  return next;
}

task& chain::add_byte_kernel(const operation& op, const kernel_code& code, index_t bytes, bool has_box) {
  task& next = add(op, 2, has_box);
  next.code = &code;
  next.items = bytes;
  next.has_table_form = true;
  next.is_shareable = bytes <= tuning::shareable_bytes;
  return next;
}

task& chain::add_device_copy(const copy_arguments& copy) {
  add_byte_kernel(operations::copy, *owner_.traits.copy_kernel, copy.bytes, false).emplace_arguments(copy);
  return *last_;
}

void chain::add_copy(const region& from, const region& to, bool carries_spoil) {
  if (!is_too_large(owner_, from, to) || !is_for_device(to.memory->kind, from.memory->kind) || is_recording() ||
      !can_be_cut(from, to)) {
    add_whole_copy(from, to).carries_spoil = carries_spoil;
    return;
  }
  visit_parts(owner_, from, to, 1, [&](const region& source, const region& target) {
    add_whole_copy(source, target).carries_spoil = carries_spoil;
  });
  if (carries_spoil) return;
  // A spoiled byte of the source spoils all parts, as it would the whole.
  task& last = add(operations::signal, 2, from.is_box() || to.is_box());
  last.add_access(from, access_mode::read);
  last.add_access(to, access_mode::update);
}

task& chain::add_whole_copy(const region& from, const region& to) {
  const copy_arguments copy{.to = address_of(to), .from = address_of(from), .bytes = to.bytes};
  const bool has_box = from.is_box() || to.is_box();
  const bool is_strided = has_gaps(from) || has_gaps(to);
  if (!is_for_device(to.memory->kind, from.memory->kind)) {
    const worker_copy work{
        .runner = &owner_.runner, .at = at_, .copy = copy, .to = to.memory->kind, .from = from.memory->kind};
    add(worker_copy::op, 2, has_box).body = is_strided ? &worker_box_copy::run : &worker_copy::run;
    if (is_strided) {
      last_->emplace_arguments(worker_box_copy{work, box_of(to).merged().layout});
    } else {
      last_->emplace_arguments(work);
    }
  } else if (is_strided) {
    add_byte_kernel(operations::box_copy, *owner_.traits.box_kernel, to.bytes, true)
        .emplace_arguments(arguments_between(from, to));
  } else {
    add_byte_kernel(operations::copy, *owner_.traits.copy_kernel, to.bytes, has_box).emplace_arguments(copy);
  }
  last_->add_access(from, access_mode::read);
  last_->add_access(to, access_mode::overwrite);
  return *last_;
}

task* chain::try_add_upload(void* to, const void* from, index_t bytes) {
  staging_block pinned(owner_.pools, bytes);
  if (!pinned) return nullptr;
  std::memcpy(pinned.data(), from, static_cast<std::size_t>(bytes));
  task& next = add_device_copy({.to = to, .from = pinned.data(), .bytes = bytes});
  next.staging = pinned.release();
  return &next;
}

task& chain::add_fill(const region& to, const fill_arguments& pattern, const region& long_pattern) {
  if (!is_too_large(owner_, {}, to) || is_recording()) {
    add_whole_fill(to, pattern, long_pattern);
    return *last_;
  }
  const index_t period = long_pattern.bytes != 0 ? long_pattern.bytes : pattern.pattern_bytes;
  visit_parts(owner_, {}, to, period,
              [&](const region& /*none*/, const region& part) { add_whole_fill(part, pattern, long_pattern); });
  return *last_;
}

void chain::add_whole_fill(const region& to, const fill_arguments& pattern, const region& long_pattern) {
  fill_arguments fill = pattern;
  fill.to = address_of(to);
  fill.bytes = to.bytes;
  const auto phase = static_cast<index_t>(reinterpret_cast<std::uintptr_t>(fill.to) % fill_arguments::word_bytes);
  std::rotate(std::begin(fill.word), std::end(fill.word) - phase, std::end(fill.word));
  fill.pattern = address_of(long_pattern);
  fill.pattern_bytes = long_pattern.bytes;
  if (has_gaps(to)) {
    box_arguments box = arguments_between(long_pattern, to);
    std::ranges::copy(fill.word, box.word);
    box.from_layout = {.run = fill.pattern != nullptr ? fill.pattern_bytes : to.bytes};
    box.from_layout.axes[0].count = to.bytes / box.from_layout.run;
    add_byte_kernel(operations::fill, *owner_.traits.box_kernel, to.bytes, true).emplace_arguments(box);
  } else {
    add_byte_kernel(operations::fill, *owner_.traits.fill_kernel, to.bytes, to.is_box()).emplace_arguments(fill);
  }
  last_->add_access(long_pattern, access_mode::read);
  last_->add_access(to, access_mode::overwrite);
}

void chain::wake_at_end(waiter& sleeper) {
  sleeper.nested = nested_wait::of_this_thread(owner_);
  last_->wakes = &sleeper;
  last_->is_nested = sleeper.nested != nullptr;
}

void chain::post() noexcept {
  if (first_ == nullptr) return;
  const thread_state& self = this_thread();
  if (self.recording != nullptr) {
    last_ = nullptr;
    return self.recording->take(std::exchange(first_, nullptr));
  }
  if (extra_ != nullptr) last_->extra = std::exchange(extra_, nullptr);
  const running_body* body = self.running;
  const task* parent = body != nullptr && body->owner == &owner_ ? body->of : nullptr;
  const bool is_owed =
      body != nullptr && body->of != nullptr && (body->of->is_owed || body->of->epoch <= body->owner->last_epoch_owed);
  index_t blocks = 0;
  for (task* next = first_; next != nullptr; next = next->next) {
    if (parent != nullptr) next->epoch = parent->epoch;
    if (is_owed) next->is_owed = true;
    ++blocks;
    for (const access& each : next->accesses()) {
      if (each.writes()) each.memory->writes_submitted.fetch_add(1, std::memory_order_relaxed);
      const bool is_part = each.is_box() || each.bytes.end - each.bytes.begin < each.memory->bytes;
      blocks += is_part ? tuning::blocks_for_a_slice : 1;
    }
  }
  last_ = nullptr;
  // The dispatcher may be too busy to notice the crowd itself. The nudge has it look afterwards.
  const index_t unread = owner_.queue.post({queue_entry::kind::submitted, std::exchange(first_, nullptr)});
  if (owner_.pending.note_unread(unread)) owner_.queue.nudge();
  if (is_owed && parent == nullptr) note_work_across_runtimes();
  cover_unread(owner_, (unread + submission_queue::freed_at_once) * blocks);
}

void timed_wait(core& owner, const site& at, waiter& sleeper) {
  const timed_activity waiting(owner.diagnostics.get(), {.what = activity::wait, .at = at});
  owner.await(sleeper);
}

void check_answer(const site& at, const waiter& woken) {
  if (!woken.failure.empty()) reject_text(at, woken.failure);
}

}  // namespace sluice::detail
