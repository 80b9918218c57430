#include "cuda/porters.hpp"

#include <cstring>

#include "runtime/tuning.hpp"

namespace sluice::detail::cuda {

namespace {

struct chunk {
  char* to;
  const char* from;
  std::size_t bytes;
};

std::size_t chunk_count(const copy_arguments& copy) {
  return static_cast<std::size_t>((copy.bytes + tuning::slab_bytes - 1) / tuning::slab_bytes);
}

chunk chunk_of(const copy_arguments& copy, std::size_t index) {
  const index_t offset = static_cast<index_t>(index) * tuning::slab_bytes;
  return {.to = static_cast<char*>(copy.to) + offset,
          .from = static_cast<const char*>(copy.from) + offset,
          .bytes = static_cast<std::size_t>(std::min(tuning::slab_bytes, copy.bytes - offset))};
}

}  // namespace

std::unique_ptr<porters::porter, porters::returner> porters::hire() {
  std::unique_lock lock(mutex_);
  came_back_.wait(lock, [this] { return !idle_.empty() || all_.size() < most_porters; });
  if (idle_.empty()) {
    pinned_arena& arena = pinned_arena::of(gpu_);
    all_.push_back(std::make_unique<porter>(porter{.queue = make_stream(gpu_),
                                                   .slabs = {arena.take(), arena.take()},
                                                   .copied = {make_event(gpu_), make_event(gpu_)}}));
    return {all_.back().get(), {this}};
  }
  porter* hired = idle_.back();
  idle_.pop_back();
  return {hired, {this}};
}

void porters::returner::operator()(porter* used) const noexcept {
  // After a failure a chunk may still be on its way.
  if (std::uncaught_exceptions() > 0) ignore(cudaStreamSynchronize(used->queue.get()));
  const std::scoped_lock lock(all->mutex_);
  all->idle_.push_back(used);
  all->came_back_.notify_one();
}

void porters::upload(const copy_arguments& copy) {
  const auto mine = hire();
  for (std::size_t i = 0; i < chunk_count(copy); ++i) {
    const chunk part = chunk_of(copy, i);
    char* slab = mine->slabs[i % 2].get();
    if (i >= 2) check(cudaEventSynchronize(mine->copied[i % 2].get()), "cudaEventSynchronize");
    std::memcpy(slab, part.from, part.bytes);
    check(cudaMemcpyAsync(part.to, slab, part.bytes, cudaMemcpyDefault, mine->queue.get()), "cudaMemcpyAsync");
    check(cudaEventRecord(mine->copied[i % 2].get(), mine->queue.get()), "cudaEventRecord");
  }
  check(cudaStreamSynchronize(mine->queue.get()), "cudaStreamSynchronize");
}

void porters::download(const copy_arguments& copy) {
  const auto mine = hire();
  const auto fetch = [&](std::size_t i) {
    if (i >= chunk_count(copy)) return;
    const chunk part = chunk_of(copy, i);
    check(cudaMemcpyAsync(mine->slabs[i % 2].get(), part.from, part.bytes, cudaMemcpyDefault, mine->queue.get()),
          "cudaMemcpyAsync");
    check(cudaEventRecord(mine->copied[i % 2].get(), mine->queue.get()), "cudaEventRecord");
  };
  fetch(0);
  for (std::size_t i = 0; i < chunk_count(copy); ++i) {
    fetch(i + 1);
    const chunk part = chunk_of(copy, i);
    check(cudaEventSynchronize(mine->copied[i % 2].get()), "cudaEventSynchronize");
    std::memcpy(part.to, mine->slabs[i % 2].get(), part.bytes);
  }
}

}  // namespace sluice::detail::cuda
