#include "backends/cuda/lane.hpp"

#include <algorithm>

#include "backends/cuda/tuning.hpp"

namespace sluice::detail::cuda {

lane::lane(const context& gpu)
    : gpu_(gpu), queue_(make_stream(gpu)), handoff_(make_event(gpu)), tables_(pinned_arena::of(gpu).take()) {
  constexpr std::size_t usual_events = 8;
  while (spare_.size() < usual_events) spare_.push_back(make_event(gpu));
}

void lane::record_event(schedule::position at) {
  if (spare_.empty()) spare_.push_back(make_event(gpu_));
  check(cudaEventRecord(spare_.back().get(), handle()), "cudaEventRecord");
  recorded_.push_back({.at = at, .table_head = table_head_, .passed = std::move(spare_.back())});
  spare_.pop_back();
}

cudaEvent_t lane::event_at(schedule::position at) const {
  return std::partition_point(recorded_.begin(), recorded_.end(),
                              [at](const recorded_event& each) { return each.at < at; })
      ->passed.get();
}

schedule::position lane::reached() {
  while (!recorded_.empty()) {
    recorded_event& oldest = recorded_.front();
    const cudaError_t status = cudaEventQuery(oldest.passed.get());
    if (status == cudaErrorNotReady) break;
    check(status, "cudaEventQuery");
    reached_ = oldest.at;
    table_tail_ = oldest.table_head;
    spare_.push_back(std::move(oldest.passed));
    recorded_.pop_front();
  }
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
