// Asking for memory ahead of its use, so that cache misses overlap.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <vector>

namespace sluice::detail {

inline constexpr std::size_t cache_line = 64;

/// How many records lie between asking for one and using it.
inline constexpr std::size_t look_ahead = 4;

/// Starts taking cache lines over from the core that has them.
inline void prefetch_to_write(const void* address, std::size_t bytes = 1) {
  for (std::size_t offset = 0; offset < bytes; offset += cache_line) {
    const char* line = static_cast<const char*>(address) + offset;
#ifdef __x86_64__
    asm volatile("prefetchw %0" : : "m"(*line));  // The built-in only reads, without a compiler flag
#else
    __builtin_prefetch(line, 1);
#endif
  }
}

inline void prefetch_to_read(const void* address, std::size_t bytes) {
  for (std::size_t offset = 0; offset < bytes; offset += cache_line) {
    __builtin_prefetch(static_cast<const char*>(address) + offset);
  }
}

/// Visits each item in order. Ahead of that, `fetch` asks for the item's record, and when it has had
/// time to arrive, `fetch_named` asks for what the record points at.
template <std::copyable Item>
void visit_fetching_ahead(const std::vector<Item>& items, std::invocable<Item> auto fetch,
                          std::invocable<Item> auto fetch_named, std::invocable<Item> auto visit) {
  const std::size_t count = items.size();
  for (std::size_t i = 0; i < std::min(2 * look_ahead, count); ++i) fetch(items[i]);
  for (std::size_t i = 0; i < count; ++i) {
    if (i + 2 * look_ahead < count) fetch(items[i + 2 * look_ahead]);
    if (i + look_ahead < count) fetch_named(items[i + look_ahead]);
    visit(items[i]);
  }
}

}  // namespace sluice::detail
