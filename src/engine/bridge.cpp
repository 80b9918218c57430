#include "engine/bridge.hpp"

#include "base/host_reserve.hpp"
#include "base/site.hpp"
#include "engine/request.hpp"
#include "engine/tuning.hpp"
#include "engine/waiting/nested_waits.hpp"

namespace sluice::detail {

namespace {

constexpr const char* endless_copy = "it could never end: the other runtime's side depends on a task that waits for it";

bool is_plain_host_memory(const storage& memory) {
  const core& owner = *memory.owner;
  return is_on_host(memory.kind) || (owner.traits.shares_host_memory && !(owner.paging && may_spill(memory)));
}

bool is_plain_gpu_memory(const storage& memory) {
  return memory.owner->traits.device.is_cuda() && !(memory.owner->paging && may_spill(memory));
}

/// As another runtime's device sees it.
memory_kind kind_on_host(const storage& memory) {
  return memory.kind == memory_kind::pinned ? memory_kind::pinned : memory_kind::pageable;
}

}  // namespace

/// If the half that went to a worker is not run after all, the other is ended with its arguments.
struct bridge::arguments {
  arguments(std::shared_ptr<bridge> whole, side half) : of(std::move(whole)), which(half) {}
  arguments(arguments&&) = default;
  arguments& operator=(arguments&&) = delete;
  ~arguments() {
    if (of) of->leave(which);
  }

  static arguments& in(task& half) { return *static_cast<arguments*>(half.arguments); }

  std::shared_ptr<bridge> of;
  side which;
};

constinit const operation bridge::op{
    .started_by = starter::feature,
    .wants_worker = [](task& half) noexcept { return arguments::in(half).of->arrive(arguments::in(half).which); },
    .note_needed =
        [](task& half, const std::shared_ptr<remote_needs>& by) {
          arguments::in(half).of->note_needed(arguments::in(half).which, by);
        }};

bridge::bridge(const site& at, const region& from, const region& to) : at_(at) {
  own(side::source).data = from;
  own(side::target).data = to;
  for (half_state& each : halves_) each.owner = each.data.memory->owner;
}

std::mutex& bridge::order_mutex() {
  static auto* const one = new std::mutex;
  return *one;
}

void bridge::attach(task& half, side which) {
  own(which).pending = &half;
  half.items = own(which).data.bytes;
  half.add_access(own(which).data, which == side::source ? access_mode::read : access_mode::overwrite);
  half.emplace_arguments(arguments(shared_from_this(), which));
  half.body = [](void* given, stream_handle /*stream*/) {
    const auto& self = *static_cast<arguments*>(given);
    self.of->run(self.which);
  };
}

void bridge::post(const std::function<void()>& post_both) {
  {
    const std::scoped_lock in_order(order_mutex());
    post_both();
  }
  const std::scoped_lock lock(mutex_);
  is_posted_ = true;
  for (const side each : {side::source, side::target}) {
    for (const auto& wait : std::exchange(own(each).needed_by, {})) ask_about_locked(each, wait);
  }
}

bool bridge::arrive(side which) {
  const std::scoped_lock lock(mutex_);
  half_state& mine = own(which);
  mine.is_ready = true;
  failure_tracker& failures = mine.owner->failures;
  mine.was_refused = !failures.admit(*mine.pending);
  if (mine.was_refused) failure_ = failures.objection_to(*mine.pending);
  if (mine.is_cut_off && !other(which).is_ready) failure_ = endless_copy;
  if (failure_.empty()) return other(which).is_ready;
  end_locked(which);
  if (other(which).is_ready) end_locked(opposite(which));
  return false;
}

void bridge::run(side which) {
  // The target's checks see only its own half run.
  const half_state& target = own(side::target);
  hooks* watch = which == side::source ? target.owner->diagnostics.get() : nullptr;
  std::string cause;
  try {
    if (watch != nullptr) watch->begin_write(target.data, at_);
    copy();
  } catch (const std::exception& thrown) {
    cause = thrown.what();
  }
  const must_allocate throughout;
  if (watch != nullptr) watch->end_write(target.data);
  const std::scoped_lock lock(mutex_);
  failure_ = cause;
  end_locked(opposite(which));
  own(which).has_ended = true;
  if (which == side::target && !cause.empty()) throw error(cause);
}

void bridge::leave(side which) noexcept {
  const must_allocate throughout;
  const std::scoped_lock lock(mutex_);
  if (!own(which).is_ready || own(which).has_ended) return;
  failure_ = "the other runtime's device is lost";
  end_locked(opposite(which));
  own(which).has_ended = true;
}

void bridge::end_locked(side which) {
  half_state& mine = own(which);
  if (std::exchange(mine.has_ended, true)) return;
  if (which == side::target && !failure_.empty() && !mine.was_refused)
    mine.owner->failures.fail(*mine.pending, failure_);
  mine.owner->queue.post({queue_entry::kind::finished, mine.pending});
}

void bridge::copy() const {
  const auto& [source, target] = halves_;
  const storage& from = *source.data.memory;
  const storage& to = *target.data.memory;
  const copy_arguments whole{
      .to = address_of(target.data), .from = address_of(source.data), .bytes = target.data.bytes};
  if (is_plain_host_memory(to)) return source.owner->runner.copy_now(at_, whole, kind_on_host(to), from.kind);
  if (is_plain_host_memory(from)) return target.owner->runner.copy_now(at_, whole, to.kind, kind_on_host(from));
  if (is_plain_gpu_memory(to) && is_plain_gpu_memory(from) && !source.owner->paging) {
    source.owner->device->allow_peer(target.owner->traits.device.ordinal());
    target.owner->device->allow_peer(source.owner->traits.device.ordinal());
    return source.owner->runner.copy_now(at_, whole, to.kind, from.kind);
  }
  const index_t step = std::min(whole.bytes, tuning::relayed_bytes);
  const auto relay = std::make_unique_for_overwrite<char[]>(static_cast<std::size_t>(step));
  for (index_t done = 0; done < whole.bytes; done += step) {
    const index_t bytes = std::min(step, whole.bytes - done);
    source.owner->runner.copy_now(at_, {.to = relay.get(), .from = address_of(source.data) + done, .bytes = bytes},
                                  memory_kind::pageable, from.kind);
    target.owner->runner.copy_now(at_, {.to = address_of(target.data) + done, .from = relay.get(), .bytes = bytes},
                                  to.kind, memory_kind::pageable);
  }
}

void bridge::note_needed(side which, const std::shared_ptr<remote_needs>& by) {
  const std::scoped_lock lock(mutex_);
  is_posted_ ? ask_about_locked(which, by) : own(which).needed_by.push_back(by);
}

void bridge::ask_about_locked(side which, const std::shared_ptr<remote_needs>& by) {
  if (own(which).has_ended || other(which).is_ready) return;
  auto* question = new request(request::kind::look);
  question->look = [self = shared_from_this(), which, by](const schedule::task_graph& theirs) {
    self->extend_wait(which, by, theirs);
  };
  other(which).owner->queue.post({queue_entry::kind::request, question});
}

// On the other half's dispatcher, so that half cannot become ready meanwhile.
void bridge::extend_wait(side which, const std::shared_ptr<remote_needs>& wait, const schedule::task_graph& theirs) {
  std::unique_lock lock(mutex_);
  half_state& mine = own(which);
  if (mine.has_ended || mine.is_cut_off || other(which).is_ready) return;
  lock.unlock();
  if (try_extend_wait(wait, *other(which).owner, theirs, other(which).pending->id)) return;
  lock.lock();
  mine.is_cut_off = true;
  if (!mine.is_ready || mine.has_ended) return;
  failure_ = endless_copy;
  end_locked(which);
}

}  // namespace sluice::detail
