#include "base/streaming_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "base/prefetch.hpp"

#ifdef __SSE2__
#include <immintrin.h>
#endif

namespace sluice::detail {

#ifdef __SSE2__
namespace {

// A core's prefetcher stops at the end of a page, so several pages at once keep more reads in flight.
constexpr std::size_t page = 4096;
constexpr std::size_t batch_bytes = 4 * page;
constexpr std::size_t stint = 2 * cache_line;

// NOLINTBEGIN(portability-simd-intrinsics): nothing portable writes past the caches
// A processor without CLDEMOTE takes it for a NOP.
__attribute__((target("cldemote"))) void stream_batch(char* to, const char* from, const char* next, copy_source then) {
  for (std::size_t column = 0; column < page; column += stint) {
    for (std::size_t at = column; at < batch_bytes; at += page) {
      for (std::size_t k = 0; k < stint; k += cache_line) _mm_prefetch(next + at + k, _MM_HINT_T1);
      __m128i words[stint / sizeof(__m128i)];
      auto* target = reinterpret_cast<__m128i*>(to + at);
      const auto* source = reinterpret_cast<const __m128i*>(from + at);
      for (__m128i& each : words) each = _mm_loadu_si128(source++);
      for (const __m128i& each : words) _mm_stream_si128(target++, each);
      if (then == copy_source::kept) continue;
      for (std::size_t k = 0; k < stint; k += cache_line) _cldemote(const_cast<char*>(from + at + k));
    }
  }
}
// NOLINTEND(portability-simd-intrinsics)

}  // namespace

void streaming_copy(void* to, const void* from, std::size_t bytes, copy_source then) noexcept {
  auto* target = static_cast<char*>(to);
  const auto* source = static_cast<const char*>(from);
  std::size_t done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % cache_line);
  std::memcpy(target, source, done);
  for (; bytes - done >= batch_bytes; done += batch_bytes) {
    stream_batch(target + done, source + done, source + std::min(done + batch_bytes, bytes - batch_bytes), then);
  }
  std::memcpy(target + done, source + done, bytes - done);
  _mm_sfence();  // No lock or atomic promises to order such stores
}
#else
void streaming_copy(void* to, const void* from, std::size_t bytes, copy_source /*then*/) noexcept {
  std::memcpy(to, from, bytes);
}
#endif

}  // namespace sluice::detail
