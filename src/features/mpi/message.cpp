#include "features/mpi/message.hpp"

#include "features/mpi/progress_thread.hpp"
#include "features/mpi/tuning.hpp"

namespace sluice::detail::mpi {

namespace {

// MPI would call the operator on device memory, and has no dependable way with managed memory.
bool is_out_of_reach(memory_kind kind, verb what, bool is_cuda_aware) {
  return kind == memory_kind::managed || (kind == memory_kind::device && (what == verb::all_reduce || !is_cuda_aware));
}

}  // namespace

message::message(endpoint& through, const message_terms& asked, core& owner, void* address, bool is_cuda_aware)
    : port(through),
      terms(asked),
      owner_(owner),
      address_(static_cast<char*>(address)),
      kind_(asked.data.bytes != 0 ? asked.data.memory->kind : memory_kind::pageable),
      needs_staging_((options_of(owner).spill && kind_ == memory_kind::device) ||
                     (!traits_of(owner).shares_host_memory && is_out_of_reach(kind_, asked.what, is_cuda_aware))) {}

void message::submit(draft& task) {
  static constexpr operation on_progress_thread{.started_by = starter::feature, .hand_over = &hand_over};
  task.set_arguments([this] { return this; });
  task.submit_as(on_progress_thread);
}

void message::hand_over(task& ready) noexcept {
  message& self = **static_cast<message**>(ready.arguments);
  self.call_ = &ready;
  progress_thread::instance().note_ready(self);
}

template <std::invocable Step>
void message::blaming_task(const Step& step) {
  try {
    step();
  } catch (const std::exception& cause) {
    throw error(describe(terms.at) + " cannot go ahead: " + cause.what());
  }
}

deferred_run& message::run() {
  if (!run_) blaming_task([this] { run_.emplace(owner_, *call_); });
  return *run_;  // NOLINT(bugprone-unchecked-optional-access): it has just been made
}

void message::begin(staging_account& account) {
  account_ = &account;
  run();
}

// Staging is taken only now, so that a program that runs ahead holds none. The copies have a stream of
// their own, and so go on beside a kernel that fills the device.
char* message::lay_out() {
  const index_t bytes = terms.data.bytes;
  blaming_task([&] {
    if (!needs_staging_) return kind_ == memory_kind::device ? run().adopt_thread() : void();
    if (bytes <= std::min(tuning::largest_pinned_message, tuning::pinned_for_messages - account_->pinned_bytes)) {
      staging_ = {.address = pools_of(owner_)[memory_kind::pinned].try_allocate(bytes), .bytes = bytes};
    }
    if (staging_.address != nullptr) {
      account_->pinned_bytes += bytes;
    } else {
      staging_kind_ = memory_kind::pageable;
      staging_ = {.address = pools_of(owner_)[staging_kind_].allocate(terms.at, bytes), .bytes = bytes};
    }
    const auto [first, last] = terms.given;
    run().copy({.to = static_cast<char*>(staging_.address) + first, .from = address_ + first, .bytes = last - first},
               staging_kind_, kind_);
  });
  return needs_staging_ ? static_cast<char*>(staging_.address) : address_;
}

void message::finish() {
  if (needs_staging_) {
    const index_t bytes = terms.is_written ? terms.data.bytes : 0;
    blaming_task([&] { run().copy({.to = address_, .from = staging_.address, .bytes = bytes}, kind_, staging_kind_); });
    if (staging_kind_ == memory_kind::pinned) account_->pinned_bytes -= staging_.bytes;
    pools_of(owner_)[staging_kind_].expect_free(staging_.bytes);
    pools_of(owner_)[staging_kind_].give_back({&staging_, 1});
  }
  run().finish();
}

void message::finish_with(const char* bytes) {
  blaming_task(
      [&] { run().copy({.to = address_, .from = bytes, .bytes = terms.data.bytes}, kind_, memory_kind::pageable); });
  run().finish();
}

}  // namespace sluice::detail::mpi
