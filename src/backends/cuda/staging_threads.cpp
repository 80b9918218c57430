#include "backends/cuda/staging_threads.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cuda/tuning.hpp"
#include "base/cores.hpp"
#include "base/streaming_copy.hpp"
#include "base/threads.hpp"

namespace sluice::detail::cuda {

namespace {

template <std::invocable Call>
std::exception_ptr failure_of(const Call& call) noexcept {
  try {
    call();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

staging_threads::staging_threads(const context& gpu)
    : gpu_(gpu),
      most_threads_(
          std::clamp<std::size_t>(static_cast<std::size_t>(usable_cores()) * 3 / 4, 1, tuning::most_staging_threads)) {
  threads_.reserve(most_threads_);
}

staging_threads::~staging_threads() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  has_jobs_.notify_all();
  for (std::thread& each : threads_) each.join();
}

void staging_threads::copy_pageable(const copy_arguments& copy, bool is_upload) {
  job mine{.copy = copy, .is_upload = is_upload};
  const auto pieces = static_cast<std::size_t>(divide_up(copy.bytes, tuning::slab_bytes));
  std::unique_lock lock(mutex_);
  // The job is done all the same by fewer threads, or by this one.
  static_cast<void>(failure_of([&] {
    while (pieces > 1 && threads_.size() < most_threads_)
      threads_.push_back(start_thread("sluice-staging", [this] { serve(); }));
  }));
  if (pieces > 1 && !threads_.empty()) {
    shared_.push_back(&mine);
    uploads_ += is_upload ? 1 : 0;
    for (std::size_t woken = 0; woken < std::min(pieces, threads_.size()); ++woken) has_jobs_.notify_one();
    mine.ended.wait(lock, [&] { return mine.finished == copy.bytes; });
    uploads_ -= is_upload ? 1 : 0;
  } else if (pieces > 0) {
    lock.unlock();
    job_queue own{&mine};
    work_through(own);
  }
  if (mine.failure) std::rethrow_exception(mine.failure);
}

void staging_threads::copy_directly(const copy_arguments& copy) {
  copy_stream* own = acquire();
  cudaError_t status =
      cudaMemcpyAsync(copy.to, copy.from, static_cast<std::size_t>(copy.bytes), cudaMemcpyDefault, own->queue.get());
  if (status == cudaSuccess) status = cudaStreamSynchronize(own->queue.get());
  release(own);
  check(status, "a direct copy");
}

void staging_threads::copy_rows(const row_copy& copy) {
  const auto size = [](index_t bytes) { return static_cast<std::size_t>(bytes); };
  copy_stream* own = acquire();
  cudaError_t status = cudaMemcpy2DAsync(copy.first.to, size(copy.to_pitch), copy.first.from, size(copy.from_pitch),
                                         size(copy.first.bytes), size(copy.rows), cudaMemcpyDefault, own->queue.get());
  if (status == cudaSuccess) status = cudaStreamSynchronize(own->queue.get());
  release(own);
  check(status, "a copy of rows");
}

void staging_threads::serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    has_jobs_.wait(lock, [this] { return stopping_ || !shared_.empty(); });
    if (stopping_) return;
    lock.unlock();
    work_through(shared_);
    lock.lock();
  }
}

staging_threads::copy_stream* staging_threads::acquire() {
  std::unique_lock lock(mutex_);
  has_stream_.wait(
      lock, [this] { return !idle_streams_.empty() || streams_.size() < most_threads_ + tuning::spare_copy_streams; });
  if (idle_streams_.empty()) {
    try {
      pinned_arena& arena = pinned_arena::of(gpu_);
      auto made = std::make_unique<copy_stream>(copy_stream{.queue = make_stream(gpu_), .slots = {}});
      while (made->slots.size() < tuning::slabs_for_a_copy_stream)
        made->slots.push_back({arena.take(), make_event(gpu_)});
      idle_streams_.reserve(streams_.size() + 1);
      return streams_.emplace_back(std::move(made)).get();
    } catch (const error&) {
      if (streams_.empty()) throw;
    }
    has_stream_.wait(lock, [this] { return !idle_streams_.empty(); });
  }
  copy_stream* taken = idle_streams_.back();
  idle_streams_.pop_back();
  return taken;
}

// The link stands idle while the last slabs of a download are emptied, so those are smaller.
index_t staging_threads::next_bytes(const job& of, bool is_alone) const {
  const index_t left = of.copy.bytes - of.claimed;
  const bool tapers = is_alone && of.copy.bytes >= tuning::staging_turn;
  const auto share = static_cast<index_t>(std::bit_floor(static_cast<std::size_t>(left) / most_threads_));
  return std::min(left,
                  tapers ? std::clamp(share, tuning::least_staged_piece, tuning::slab_bytes) : tuning::slab_bytes);
}

// Staging threads change direction with each piece if they can. If they took jobs in order, a pipeline's chunks
// would travel as a convoy, and use one direction of the link at a time.
staging_threads::piece staging_threads::claim(job_queue& jobs, bool prefers_upload, std::size_t downloads_ahead) {
  const std::scoped_lock lock(mutex_);
  if (jobs.empty()) return {};
  const auto preferred = std::ranges::find(jobs, prefers_upload, &job::is_upload);
  const auto place = preferred != jobs.end() ? preferred : jobs.begin();
  job& oldest = **place;
  const bool is_one_way = !oldest.is_upload && uploads_ == 0;
  if (is_one_way && &jobs == &shared_ && downloads_ahead >= tuning::most_staging_threads / most_threads_) return {};
  const piece next{.of = &oldest,
                   .offset = oldest.claimed,
                   .bytes = next_bytes(oldest, is_one_way && jobs.size() == 1),
                   .is_one_way = is_one_way};
  oldest.claimed += next.bytes;
  // A long copy lets the others by from time to time.
  const bool is_whole = oldest.claimed == oldest.copy.bytes;
  if (is_whole || oldest.claimed % tuning::staging_turn == 0) jobs.erase(place);
  if (!is_whole && oldest.claimed % tuning::staging_turn == 0) jobs.push_back(&oldest);
  return next;
}

// CUDA is called only while a piece is claimed, and so while its caller still waits.
void staging_threads::work_through(job_queue& jobs) {
  std::deque<transfer> transfers;
  auto claim_next = [&, was_upload = false]() mutable {
    const auto downloads =
        std::ranges::count_if(transfers, [](const transfer& each) { return !each.what.of->is_upload; });
    const piece taken = claim(jobs, !was_upload, static_cast<std::size_t>(downloads));
    was_upload = taken.of != nullptr && taken.of->is_upload;
    return taken;
  };
  piece next = claim_next();
  if (next.of == nullptr) return;
  std::optional<context_scope> scope;
  copy_stream* own = nullptr;
  if (const std::exception_ptr failure = failure_of([&] { scope.emplace(gpu_), own = acquire(); })) {
    scope.reset();
    return report(next, failure);
  }
  // The slab used last is at the back. It may still be in the core's cache, which slows a stream of downloads. With
  // traffic both ways the host's memory is the limit, and fewer slabs in use spare it.
  std::deque<slot*> free;
  for (slot& each : own->slots) free.push_back(&each);
  const auto has_arrived = [](const transfer& each) {
    return each.failure || cudaEventQuery(each.through->copied.get()) != cudaErrorNotReady;
  };
  for (;;) {
    if (next.of != nullptr) {
      slot* through = next.is_one_way ? free.front() : free.back();
      std::erase(free, through);
      transfer& begun = transfers.emplace_back(transfer{.what = next, .through = through, .failure = nullptr});
      begun.failure = failure_of([&] { begin(next, *begun.through, own->queue.get()); });
    }
    next = free.empty() || has_arrived(transfers.front()) ? piece{} : claim_next();
    if (next.of != nullptr) continue;
    const transfer oldest = std::move(transfers.front());
    transfers.pop_front();
    const std::exception_ptr failure = failure_of([&] { complete(oldest, own->queue.get()); });
    free.push_back(oldest.through);
    if (transfers.empty()) next = claim_next();
    if (transfers.empty() && next.of == nullptr) scope.reset();
    report(oldest.what, failure);
    if (!scope) break;
  }
  release(own);
}

void staging_threads::release(copy_stream* own) {
  const std::scoped_lock lock(mutex_);
  idle_streams_.push_back(own);
  has_stream_.notify_one();
}

void staging_threads::begin(const piece& next, const slot& through, cudaStream_t queue) {
  char* slab = through.slab.get();
  void* to = static_cast<char*>(next.of->copy.to) + next.offset;
  const void* from = static_cast<const char*>(next.of->copy.from) + next.offset;
  const auto bytes = static_cast<std::size_t>(next.bytes);
  if (next.of->is_upload) std::memcpy(slab, from, bytes);
  check(cudaMemcpyAsync(next.of->is_upload ? to : slab, next.of->is_upload ? slab : from, bytes, cudaMemcpyDefault,
                        queue),
        "cudaMemcpyAsync");
  check(cudaEventRecord(through.copied.get(), queue), "cudaEventRecord");
}

void staging_threads::complete(const transfer& begun, cudaStream_t queue) {
  if (begun.failure) {
    ignore(cudaStreamSynchronize(queue));  // The piece may still be on its way
    std::rethrow_exception(begun.failure);
  }
  check(cudaEventSynchronize(begun.through->copied.get()), "cudaEventSynchronize");
  const piece& what = begun.what;
  if (what.of->is_upload) return;
  char* to = static_cast<char*>(what.of->copy.to) + what.offset;
  const auto bytes = static_cast<std::size_t>(what.bytes);
  // A copy of one piece is made by the thread that wants it.
  if (what.bytes == what.of->copy.bytes) return void(std::memcpy(to, begun.through->slab.get(), bytes));
  streaming_copy(to, begun.through->slab.get(), bytes, what.is_one_way ? copy_source::demoted : copy_source::kept);
}

void staging_threads::report(const piece& ended, std::exception_ptr failure) {
  const std::scoped_lock lock(mutex_);
  if (failure) ended.of->failure = std::move(failure);
  ended.of->finished += ended.bytes;
  if (ended.of->finished == ended.of->copy.bytes) ended.of->ended.notify_one();
}

}  // namespace sluice::detail::cuda
