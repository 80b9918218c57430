// FFTs of pageable memory by hand: threads copy chunks through pinned slabs, and each chunk is one batched call.
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <atomic>
#include <deque>
#include <thread>

#include "fft.hpp"
#include "stream_plan.hpp"

namespace bench {
namespace {

constexpr index_t chunk_points = (1 << 20) / sizeof(point);
constexpr unsigned most_threads = 16;

/// With stores that bypass the cache, which save reading the target. It is aligned to 16 bytes, and the count is even.
void copy_past_the_cache(std::span<const point> from, point* to) {
#ifdef __SSE2__
  // NOLINTBEGIN(portability-simd-intrinsics)
  constexpr std::size_t line = 64 / sizeof(point);
  constexpr std::size_t ahead = 4096 / sizeof(point);
  const auto copy_two = [&](std::size_t i) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + i), _mm_loadu_si128(reinterpret_cast<const __m128i*>(&from[i])));
  };
  std::size_t i = 0;
  for (; i + ahead < from.size(); i += line) {
    __builtin_prefetch(&from[i + ahead], 0, 2);
    for (std::size_t k = 0; k < line; k += 2) copy_two(i + k);
  }
  for (; i < from.size(); i += 2) copy_two(i);
  _mm_sfence();
  // NOLINTEND(portability-simd-intrinsics)
#else
  std::ranges::copy(from, to);
#endif
}

/// Has one chunk under way at most.
class slab {
 public:
  slab(index_t length, index_t batch)
      : plan_(length, batch), pinned_(make_pinned_array<point>(static_cast<std::size_t>(length * batch))) {}

  void start(std::span<const point> in, point* out) {
    finish();
    if (std::ssize(in) > chunk_points) {  // One long transform, whose slab would not stay in the cache
      copy_past_the_cache(in, pinned_.get());
    } else {
      std::ranges::copy(in, pinned_.get());
    }
    staged_ = {pinned_.get(), in.size()};
    out_ = out;
    plan_.host_to_host(staged_, pinned_.get());
  }

  void finish() {
    if (staged_.empty()) return;
    plan_.wait();
    copy_past_the_cache(staged_, out_);
    staged_ = {};
  }

 private:
  stream_plan plan_;
  pinned_array<point> pinned_;
  std::span<const point> staged_;
  point* out_ = nullptr;
};

// With two slabs, a thread copies while its other chunk is on the device. With one, more of the slabs stay in the
// cache.
void staged(benchmark::State& state, index_t length, std::size_t slabs_each) {
  const host_signals data = host_signals::of(length, false);
  const index_t batch = std::max<index_t>(chunk_points / length, 1);
  const auto chunk = static_cast<std::size_t>(length * batch);
  std::vector<std::deque<slab>> slabs(std::clamp(std::thread::hardware_concurrency(), 1U, most_threads));
  for (std::deque<slab>& own : slabs) {
    while (own.size() < slabs_each) own.emplace_back(length, batch);
  }
  time_transforms(state, data, length, [&] {
    std::atomic<std::size_t> taken = 0;
#pragma omp parallel for num_threads(slabs.size())
    for (std::deque<slab>& own : slabs) {
      for (std::size_t turn = 0;; ++turn) {
        const std::size_t first = taken.fetch_add(chunk);
        if (first >= data.in.size()) break;
        own[turn % slabs_each].start(data.in.subspan(first, std::min(chunk, data.in.size() - first)), &data.out[first]);
      }
      for (slab& each : own) each.finish();
    }
  });
}

const registrar staged_ffts([] {
  for (const index_t length : fft_lengths) {
    for (const std::size_t slabs_each : {1U, 2U}) {
      add_fft("fft_pageable/" + std::to_string(length) + "/staged_" + std::to_string(slabs_each),
              [=](benchmark::State& state) { staged(state, length, slabs_each); });
    }
  }
});

}  // namespace
}  // namespace bench
