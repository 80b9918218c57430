#include "runtime/chain.hpp"

#include <cstring>

#include "diagnose/timing.hpp"
#include "runtime/byte_kernels.hpp"
#include "runtime/recorder.hpp"
#include "runtime/site.hpp"
#include "runtime/this_thread.hpp"
#include "runtime/tuning.hpp"

namespace sluice::detail {

namespace {

struct worker_copy {
  core* owner;
  site at;
  copy_arguments copy;
  memory_kind to;
  memory_kind from;

  static void run(void* arguments, stream_handle /*stream*/) {
    const auto& self = *static_cast<worker_copy*>(arguments);
    timed_copy(*self.owner, self.at, self.copy, self.to, self.from);
  }
};

// CUDA makes the calling thread do, or wait for, the other copies.
bool is_for_device(memory_kind to, memory_kind from) {
  return to != memory_kind::pageable && from != memory_kind::pageable &&
         (to != memory_kind::pinned || from != memory_kind::pinned);
}

void set_byte_kernel(task& next, const kernel_code& code, index_t bytes) {
  next.code = &code;
  next.items = bytes;
  next.has_table_form = true;
  next.is_shareable = bytes <= tuning::shareable_bytes;
}

}  // namespace

bool is_transfer(const task& next) { return next.op == operation::copy || next.body == &worker_copy::run; }

void abandon(core& owner, task* unposted) noexcept {
  unposted->end_arguments();
  if (unposted->staging.address != nullptr) owner.pool(memory_kind::pinned).give_back({&unposted->staging, 1});
  if (unposted->extra != nullptr) unposted->extra->release();
  recycle(unposted);
}

chain::~chain() {
  while (first_ != nullptr) abandon(owner_, std::exchange(first_, first_->next));
  if (extra_ != nullptr) extra_->release();
}

void chain::append(task& next) {
  (last_ == nullptr ? first_ : last_->next) = &next;
  last_ = &next;
}

task& chain::add(operation op, std::size_t accesses) {
  task& next = *make_task(at_, op);
  append(next);
  next.reserve_accesses(accesses);
  return next;
}

task& chain::add_device_copy(void* to, const void* from, index_t bytes) {
  task& next = add(operation::copy, 2);
  set_byte_kernel(next, copy_code, bytes);
  next.emplace_arguments(copy_arguments{.to = to, .from = from, .bytes = bytes});
  return next;
}

task& chain::add_copy(const region& from, const region& to) {
  const copy_arguments copy{.to = address_of(to), .from = address_of(from), .bytes = to.bytes};
  if (is_for_device(to.memory->kind, from.memory->kind)) {
    add_device_copy(copy.to, copy.from, copy.bytes);
  } else {
    add(operation::host_call, 2).body = &worker_copy::run;
    last_->emplace_arguments(
        worker_copy{.owner = &owner_, .at = at_, .copy = copy, .to = to.memory->kind, .from = from.memory->kind});
  }
  last_->add_access(from, access_mode::read);
  last_->add_access(to, access_mode::overwrite);
  return *last_;
}

task* chain::try_add_upload(void* to, const void* from, index_t bytes) {
  staging_block pinned(owner_, bytes);
  if (!pinned) return nullptr;
  std::memcpy(pinned.data(), from, static_cast<std::size_t>(bytes));
  task& next = add_device_copy(to, pinned.data(), bytes);
  next.staging = pinned.release();
  return &next;
}

task& chain::add_fill(const region& to, const fill_arguments& pattern, const region& long_pattern) {
  task& next = add(operation::fill, 2);
  set_byte_kernel(next, fill_code, to.bytes);
  fill_arguments& fill = next.emplace_arguments(pattern);
  fill.to = address_of(to);
  fill.bytes = to.bytes;
  const auto phase = static_cast<index_t>(reinterpret_cast<std::uintptr_t>(fill.to) % fill_arguments::word_bytes);
  std::rotate(std::begin(fill.word), std::end(fill.word) - phase, std::end(fill.word));
  fill.pattern = address_of(long_pattern);
  fill.pattern_bytes = long_pattern.bytes;
  next.add_access(long_pattern, access_mode::read);
  next.add_access(to, access_mode::overwrite);
  return next;
}

void chain::wake_at_end(waiter& sleeper) {
  for (const running_body* body = this_thread().running; body != nullptr; body = body->outer) {
    if (body->owner != &owner_ || body->of == nullptr) continue;
    if (sleeper.inside == nullptr) sleeper.inside = body->of;
    if (body->of->lane != schedule::no_lane) sleeper.lanes.push_back(body->of->lane);
  }
  last_->wakes = &sleeper;
  last_->is_nested = sleeper.inside != nullptr;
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
  for (task* next = first_; next != nullptr; next = next->next) {
    if (parent != nullptr) next->epoch = parent->epoch;
    for (const access& each : next->accesses()) {
      if (each.writes()) each.memory->writes_submitted.fetch_add(1, std::memory_order_relaxed);
    }
  }
  last_ = nullptr;
  // The dispatcher may be too busy to notice the crowd itself. The nudge has it look afterwards.
  const index_t unread = owner_.letters.post({letter::kind::submitted, std::exchange(first_, nullptr)});
  if (owner_.pending.note_unread(unread)) owner_.letters.nudge();
}

staging_block::staging_block(core& owner, index_t bytes) : owner_(&owner) {
  if (bytes == 0 || bytes > tuning::small_block || owner.traits.shares_host_memory) return;
  block_ = {.address = owner.pool(memory_kind::pinned).try_allocate(bytes), .bytes = bytes};
}

staging_block::~staging_block() {
  if (*this) owner_->pool(memory_kind::pinned).give_back({&block_, 1});
}

void check_may_wait(const site& at) {
  if (const recorder* recording = this_thread().recording) {
    recording->refuse(at, "waits, and the body is only recorded. Keep the value in a scalar, or wait after the loop");
  }
  const running_body* body = this_thread().running;
  if (body != nullptr && !body->may_wait) reject(at, "the function of a for_each cannot wait");
}

void check_answer(const site& at, const waiter& woken) {
  if (!woken.failure.empty()) reject_text(at, woken.failure);
}

}  // namespace sluice::detail
