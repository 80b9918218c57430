#include "cuda/porters.hpp"

#include <cstring>

#include "runtime/tuning.hpp"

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

porters::porters(const context& gpu)
    : gpu_(gpu),
      most_threads_(
          std::clamp<std::size_t>(static_cast<std::size_t>(usable_cores()) * 3 / 4, 1, tuning::most_porters)) {}

porters::~porters() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  has_jobs_.notify_all();
  for (std::thread& each : threads_) each.join();
}

void porters::carry(const copy_arguments& copy, bool is_upload) {
  job mine{.copy = copy, .is_upload = is_upload};
  const auto pieces = static_cast<std::size_t>(divide_up(copy.bytes, tuning::slab_bytes));
  std::unique_lock lock(mutex_);
  // The job is done all the same by fewer threads, or by this one.
  static_cast<void>(failure_of([&] {
    while (pieces > 1 && threads_.size() < most_threads_) threads_.emplace_back([this] { serve(); });
  }));
  if (pieces > 1 && !threads_.empty()) {
    shared_.push_back(&mine);
    for (std::size_t woken = 0; woken < std::min(pieces, threads_.size()); ++woken) has_jobs_.notify_one();
    mine.ended.wait(lock, [&] { return mine.finished == copy.bytes; });
  } else if (pieces > 0) {
    lock.unlock();
    job_queue own{&mine};
    work_through(own);
  }
  if (mine.failure) std::rethrow_exception(mine.failure);
}

void porters::serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    has_jobs_.wait(lock, [this] { return stopping_ || !shared_.empty(); });
    if (stopping_) return;
    lock.unlock();
    work_through(shared_);
    lock.lock();
  }
}

porters::kit* porters::hire() {
  std::unique_lock lock(mutex_);
  has_kit_.wait(lock,
                [this] { return !idle_kits_.empty() || kits_.size() < most_threads_ + tuning::spare_porter_kits; });
  if (idle_kits_.empty()) {
    pinned_arena& arena = pinned_arena::of(gpu_);
    idle_kits_.reserve(kits_.size() + 1);
    return kits_
        .emplace_back(std::make_unique<kit>(kit{.queue = make_stream(gpu_),
                                                .slabs = {arena.take(), arena.take()},
                                                .copied = {make_event(gpu_), make_event(gpu_)}}))
        .get();
  }
  kit* hired = idle_kits_.back();
  idle_kits_.pop_back();
  return hired;
}

porters::piece porters::claim(job_queue& jobs) {
  const std::scoped_lock lock(mutex_);
  if (jobs.empty()) return {};
  job& oldest = *jobs.front();
  const piece next{.of = &oldest,
                   .offset = oldest.claimed,
                   .bytes = std::min(tuning::slab_bytes, oldest.copy.bytes - oldest.claimed)};
  oldest.claimed += next.bytes;
  if (oldest.claimed == oldest.copy.bytes) jobs.pop_front();
  return next;
}

// CUDA is called only while a piece is claimed, and so while its caller still waits.
void porters::work_through(job_queue& jobs) {
  piece next = claim(jobs);
  if (next.of == nullptr) return;
  std::optional<context_scope> scope;
  kit* tools = nullptr;
  if (const std::exception_ptr failure = failure_of([&] { scope.emplace(gpu_), tools = hire(); })) {
    scope.reset();
    return report(next, failure);
  }
  piece begun;
  std::exception_ptr begun_failure;
  for (std::size_t slot = 0; next.of != nullptr || begun.of != nullptr; slot = 1 - slot) {
    const std::exception_ptr failure = next.of != nullptr ? failure_of([&] { begin(next, *tools, slot); }) : nullptr;
    if (begun.of != nullptr) {
      // After a failure the piece may still be on its way.
      if (begun_failure) ignore(cudaStreamSynchronize(tools->queue.get()));
      if (!begun_failure) begun_failure = failure_of([&] { complete(begun, *tools, 1 - slot); });
      if (next.of == nullptr) scope.reset();
      report(begun, begun_failure);
    }
    begun = next;
    begun_failure = failure;
    next = begun.of != nullptr ? claim(jobs) : piece{};
  }
  const std::scoped_lock lock(mutex_);
  idle_kits_.push_back(tools);
  has_kit_.notify_one();
}

void porters::begin(const piece& next, kit& tools, std::size_t slot) {
  char* slab = tools.slabs.at(slot).get();
  void* to = static_cast<char*>(next.of->copy.to) + next.offset;
  const void* from = static_cast<const char*>(next.of->copy.from) + next.offset;
  const auto bytes = static_cast<std::size_t>(next.bytes);
  if (next.of->is_upload) std::memcpy(slab, from, bytes);
  check(cudaMemcpyAsync(next.of->is_upload ? to : slab, next.of->is_upload ? slab : from, bytes, cudaMemcpyDefault,
                        tools.queue.get()),
        "cudaMemcpyAsync");
  check(cudaEventRecord(tools.copied.at(slot).get(), tools.queue.get()), "cudaEventRecord");
}

void porters::complete(const piece& begun, kit& tools, std::size_t slot) {
  check(cudaEventSynchronize(tools.copied.at(slot).get()), "cudaEventSynchronize");
  if (begun.of->is_upload) return;
  std::memcpy(static_cast<char*>(begun.of->copy.to) + begun.offset, tools.slabs.at(slot).get(),
              static_cast<std::size_t>(begun.bytes));
}

void porters::report(const piece& ended, std::exception_ptr failure) {
  const std::scoped_lock lock(mutex_);
  if (failure) ended.of->failure = std::move(failure);
  ended.of->finished += ended.bytes;
  if (ended.of->finished == ended.of->copy.bytes) ended.of->ended.notify_one();
}

}  // namespace sluice::detail::cuda
