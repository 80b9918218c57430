#include "backends/cuda/lane.hpp"

#include <algorithm>
#include <atomic>

#include "backends/cuda/tuning.hpp"
#include "task/storage.hpp"

namespace sluice::detail::cuda {

lane::lane(const context& gpu)
    : gpu_(gpu), queue_(make_stream(gpu)), handoff_(make_event(gpu)), tables_(pinned_arena::of(gpu).take()) {
  constexpr std::size_t usual_events = 8;
  while (spare_.size() < usual_events) spare_.push_back(make_event(gpu));
}

void lane::set_device_memory(char* memory) {
  device_memory_ = memory;
  check(cudaMemsetAsync(counters(), 0, counter_bytes, handle()), "cudaMemsetAsync");
}

// A token stands for memory that Sluice does not know, which may be the host's. Storage is looked at last, as
// submitters write its cache line.
void lane::note_member(const task& admitted) {
  const std::span<const access> all = admitted.accesses();
  const bool is_download = admitted.op->is_transfer && admitted.staging.address == nullptr &&
                           (!all.back().writes() || is_on_host(all.back().memory->kind));
  const auto writes_token = [](const access& each) {
    return each.writes() && each.bytes.end == 1 && each.memory->bytes == 0;
  };
  if (is_download || admitted.op->is_recordable || std::ranges::any_of(all, writes_token)) ++writers_to_host_;
}

// Unlike an event, flags do not show that what other tasks wrote to the host has arrived.
void lane::note_last(const task& queued) {
  if (!queued.op->is_plain_copy || writers_to_host_ > 1) return;
  const auto& copy = *static_cast<const copy_arguments*>(queued.arguments);
  if (copy.form != copy_form::flagged) return;
  flags_ = {static_cast<flagged_word*>(copy.to),
            static_cast<std::size_t>(divide_up(copy.bytes, flagged_word::data_bytes))};
}

void lane::record_event(schedule::position at) {
  if (spare_.empty()) spare_.push_back(make_event(gpu_));
  writers_to_host_.store(0, std::memory_order_relaxed);  // First, as a worker may still be queueing
  check(cudaEventRecord(spare_.back().get(), handle()), "cudaEventRecord");
  recorded_.push_back(
      {.at = at, .table_head = table_head_, .passed = std::move(spare_.back()), .flags = std::exchange(flags_, {})});
  spare_.pop_back();
  ++new_events_;
  polls_ = 0;
}

cudaEvent_t lane::event_at(schedule::position at) const {
  return std::partition_point(recorded_.begin(), recorded_.end(),
                              [at](const recorded_event& each) { return each.at < at; })
      ->passed.get();
}

void lane::pass_oldest() {
  recorded_event& oldest = recorded_.front();
  reached_ = oldest.at;
  table_tail_ = oldest.table_head;
  spare_.push_back(std::move(oldest.passed));
  recorded_.pop_front();
}

// Another lane may have shown that the flags' task ended, and they may have a new use. Either answer is then right.
bool lane::has_passed(const recorded_event& asked) {
  const auto is_written = [](flagged_word& each) {
    return std::atomic_ref(each.is_written).load(std::memory_order_acquire) != 0;
  };
  if (!asked.flags.empty()) {
    if (std::ranges::all_of(asked.flags, is_written)) return true;
    if (recorded_.size() == 1 && ++polls_ % tuning::polls_for_a_query != 0) return false;
  }
  const cudaError_t status = cudaEventQuery(asked.passed.get());
  if (status != cudaErrorNotReady) check(status, "cudaEventQuery");
  return status == cudaSuccess;
}

// Where the device keeps up with the host, most of the events that are new have passed, and one query tells of them
// all.
schedule::position lane::reached() {
  if (std::exchange(new_events_, 0) > 2 && has_passed(recorded_[recorded_.size() - 2])) {
    while (recorded_.size() > 1) pass_oldest();
  }
  while (!recorded_.empty() && has_passed(recorded_.front())) pass_oldest();
  return reached_;
}

char* lane::reserve_table(std::size_t bytes) {
  constexpr auto ring = static_cast<std::size_t>(tuning::slab_bytes);
  constexpr std::size_t alignment = 128;  // No cache line of the GPU holds parts of two tables
  std::size_t start = (table_head_ + alignment - 1) / alignment * alignment;
  if (start % ring + bytes > ring) start += ring - start % ring;
  if (start + bytes - table_tail_ > ring) return nullptr;
  table_head_ = start + bytes;
  return tables_.get() + start % ring;
}

}  // namespace sluice::detail::cuda
