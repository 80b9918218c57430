#pragma once

#include <condition_variable>

#include "memory/block_cache.hpp"

namespace sluice::detail {

/// A cache under a limit, which knows how much of what is in use will come back by itself.
class memory_pool {
 public:
  /// What is in use beyond `room` spills. Without that, it is the `limit`.
  memory_pool(backend& device, std::shared_ptr<memory_source> source, memory_kind kind, index_t limit,
              std::optional<index_t> room = {})
      : device_(device),
        source_(std::move(source)),
        kind_(kind),
        limit_(limit),
        room_(room.value_or(limit)),
        cache_(*source_, kind, limit) {}

  /// Waits for pending frees if only they can make room. Throws if they cannot.
  void* allocate(const site& at, index_t bytes);
  /// For pinned memory, which is only ever a short cut: null at once if there is no room.
  void* try_allocate(index_t bytes) noexcept;

  /// Notes that a block's last handle is gone. It is given back when its tasks have ended.
  void expect_free(index_t bytes) {
    if (is_counted()) pending_free_ += bytes;
  }
  /// Whether closures of finished tasks, which may hold last handles, are about to be destroyed.
  void expect_drops(bool are_coming) { handles_may_drop_ = are_coming; }
  void give_back(std::span<const memory_block> blocks);
  void trim();

  [[nodiscard]] index_t room() const { return room_; }
  [[nodiscard]] index_t live() const { return live_; }
  [[nodiscard]] index_t reserved() const { return cache_.reserved(); }

 private:
  [[nodiscard]] bool is_counted() const { return kind_ != memory_kind::pinned; }
  void* attempt(index_t bytes);
  void* grow(index_t bytes);
  void pace(index_t bytes);
  void avoid_spilling(index_t bytes);
  /// Returns false if nothing was freed in time.
  bool await_free(std::uint64_t seen, std::optional<clock::duration> timeout);

  backend& device_;
  std::shared_ptr<memory_source> source_;
  memory_kind kind_;
  index_t limit_;
  index_t room_;
  block_cache cache_;
  alignas(cache_line) std::atomic<index_t> live_ = 0;
  std::atomic<index_t> pending_free_ = 0;
  std::atomic<std::uint64_t> frees_ = 0;
  std::atomic<index_t> freed_since_trim_ = 0;
  std::atomic<bool> handles_may_drop_ = false;
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable freed_;
};

}  // namespace sluice::detail
