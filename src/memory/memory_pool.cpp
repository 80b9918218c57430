#include "memory/memory_pool.hpp"

#include "base/host_memory.hpp"
#include "base/site.hpp"
#include "memory/tuning.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

void* memory_pool::allocate(const site& at, index_t bytes) {
  // A task's body may be what the pending frees are waiting for.
  const auto timeout = this_thread().running != nullptr ? std::optional(4 * tuning::stall_timeout) : std::nullopt;
  if (room_ != limit_) avoid_spilling(bytes);
  int naps = 0;
  for (bool may_retry = bytes <= limit_; may_retry;) {
    const bool may_drop = handles_may_drop_;
    const std::uint64_t seen = frees_;
    // `give_back` lowers the live bytes first, so this never overstates what will stay.
    const index_t pending_free = pending_free_;
    const index_t staying = live_ - pending_free;
    if (void* address = blaming(at, [&] { return attempt(bytes); })) return address;
    may_retry = pending_free > 0 && staying <= limit_ - bytes && await_free(seen, timeout);
    if (constexpr auto nap = std::chrono::milliseconds(1);
        !may_retry && may_drop && ++naps < tuning::stall_timeout / nap) {
      await_free(seen, nap);
      may_retry = true;
    }
  }
  reject(at,
         kind_ == memory_kind::device
             ? "out of memory: {} bytes were asked for, with {} of {} in use. With runtime_options::spill or "
               "SLUICE_SPILL=1, only each task's own data need fit"
             : "out of memory: {} bytes were asked for, with {} of {} in use",
         {bytes, live(), limit_});
}

// A program that fits once its dropped data has gone should move none. A task's body may be what that waits for.
void memory_pool::avoid_spilling(index_t bytes) {
  if (this_thread().running != nullptr || this_thread().skips_pacing) return;
  for (std::uint64_t seen = frees_; live_ > room_ - bytes && live_ - pending_free_ <= room_ - bytes; seen = frees_) {
    if (!await_free(seen, tuning::stall_timeout)) return;
  }
}

void* memory_pool::attempt(index_t bytes) {
  void* address = cache_.take(bytes);
  if (address == nullptr) {
    pace(bytes);
    address = cache_.take(bytes);
  }
  if (address == nullptr && live_ <= limit_ - bytes) address = grow(bytes);
  if (address == nullptr) return nullptr;
  for (index_t live = live_; live <= limit_ - bytes;) {
    if (live_.compare_exchange_weak(live, live + bytes)) return address;
  }
  const memory_block unused{.address = address, .bytes = bytes};
  cache_.give_back({&unused, 1});
  return nullptr;
}

void* memory_pool::grow(index_t bytes) {
  // Blocks in use can keep the cache over its limit, and trimming for each new one would then be in vain.
  if (cache_.reserved() > limit_ - bytes && freed_since_trim_ >= std::min(limit_ / 8, 4096 * bytes)) trim();
  if (void* address = cache_.grow(bytes)) return address;
  trim();
  return cache_.grow(bytes);
}

void memory_pool::pace(index_t bytes) {
  index_t& taken = this_thread().extra_bytes;
  const index_t tolerated = std::max(tuning::pending_free_limit, 2 * bytes);
  if (pending_free_ <= tolerated || this_thread().skips_pacing) return;
  // A stream call's scratch is a pending free from the start, and the call would wait for itself.
  if (const running_body* body = this_thread().running;
      body != nullptr && body->of != nullptr && body->of->scratch && !body->of->scratch->empty())
    return;
  taken += bytes;
  if (taken <= tuning::pending_free_allowance) return;
  // Only a new low renews the timeout: other threads' memory comes and goes all the time.
  index_t lowest = pending_free_;
  auto deadline = clock::now() + tuning::stall_timeout;
  for (std::uint64_t seen = frees_; pending_free_ > tolerated && await_free(seen, deadline - clock::now());
       seen = frees_) {
    if (const index_t now = pending_free_; now < lowest) {
      lowest = now;
      deadline = clock::now() + tuning::stall_timeout;
    }
  }
  taken = 0;
}

bool memory_pool::await_free(std::uint64_t seen, std::optional<clock::duration> timeout) {
  if (timeout && *timeout <= clock::duration::zero()) return false;
  const auto changed = [&] { return frees_ != seen; };
  std::unique_lock lock(mutex_);
  ++sleepers_;
  if (timeout) {
    freed_.wait_for(lock, *timeout, changed);
  } else {
    freed_.wait(lock, changed);
  }
  --sleepers_;
  return changed();
}

void* memory_pool::try_allocate(index_t bytes) noexcept {
  if (!device_.is_intact()) return nullptr;
  try {
    if (void* address = cache_.take(bytes)) return address;
    if (cache_.reserved() >= limit_) cache_.trim();
    return cache_.reserved() < limit_ ? cache_.grow(bytes) : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

void memory_pool::give_back(std::span<const memory_block> blocks) {
  cache_.give_back(blocks);
  if (!is_counted()) return;
  index_t total = 0;
  for (const memory_block& each : blocks) total += each.bytes;
  // In this order, one who sees no free pending also sees the room that the last one made.
  freed_since_trim_ += std::max(total, std::ssize(blocks) * block_alignment);
  live_ -= total;
  pending_free_ -= total;
  ++frees_;
  if (sleepers_ > 0) {
    const std::scoped_lock lock(mutex_);
    freed_.notify_all();
  }
}

void memory_pool::trim() {
  freed_since_trim_ = 0;
  cache_.trim();
  source_->trim();
}

}  // namespace sluice::detail
