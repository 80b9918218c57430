#pragma once

#include <array>
#include <deque>
#include <vector>

#include "memory/memory_source.hpp"

namespace sluice::detail {

/// Free blocks of one kind of memory, kept for reuse. A block comes here only when every task that
/// used it has ended, so it needs no ordering. Any thread may call.
///
/// Small blocks are cut from slabs. One block in use holds its whole slab, so when the slabs have
/// reached the limit, further blocks come one by one.
class block_cache {
 public:
  /// Slabs never take more than `limit` bytes, and free large blocks a quarter of that. A source that others share
  /// gets its large blocks back at once.
  block_cache(memory_source& source, memory_kind kind, index_t limit) : source_(source), kind_(kind), limit_(limit) {}
  block_cache(const block_cache&) = delete;
  block_cache& operator=(const block_cache&) = delete;
  ~block_cache() { trim(); }

  /// A cached block, or null.
  void* take(index_t bytes);
  /// A block of new memory, or null.
  void* grow(index_t bytes);
  void give_back(std::span<const memory_block> blocks);
  /// Frees the large blocks, and the slabs of which no block is in use.
  void trim();

  [[nodiscard]] index_t reserved() const { return reserved_; }

 private:
  struct alignas(cache_line) size_class {
    adaptive_mutex mutex;
    std::vector<char*> free;
    std::vector<memory_block> slabs;  // And blocks that came alone
  };

  void* obtain(index_t bytes);
  void surrender(const memory_block& memory);
  void trim(size_class& blocks, index_t block_bytes);
  void keep_large(const memory_block& memory);

  memory_source& source_;
  memory_kind kind_;
  index_t limit_;
  std::atomic<index_t> slab_bytes_ = 0;
  std::atomic<index_t> reserved_ = 0;
  std::mutex grow_mutex_;
  std::mutex large_mutex_;
  std::deque<memory_block> large_;  // The most recently freed last
  index_t large_bytes_ = 0;
  std::array<size_class, 36> classes_;
};

}  // namespace sluice::detail
