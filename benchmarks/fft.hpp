// The transforms that every variant does, and how they are timed and checked.
#pragma once

#include <array>
#include <sluice/complex.hpp>
#include <span>

#include "bench.hpp"

namespace bench {

using point = sluice::complex<float>;

inline constexpr std::array<index_t, 4> fft_lengths{5000, 50'000, 500'000, 1 << 20};
inline constexpr index_t slice_length = 5000;
inline constexpr index_t slice_count = 4096;
inline constexpr index_t large_length = 4096;

/// Whole transforms of 512 MiB or a little more, in host memory that all variants share.
struct host_signals {
  std::span<const point> in;
  std::span<point> out;

  static host_signals of(index_t length, bool is_pinned);
};

/// An iteration is one call of `run`, which waits. After the first, `fetch` must give spectra whose
/// first bins are the sums of the signals, and whose last bins were written.
/// Reports the bytes that go each way.
void time_transforms(benchmark::State& state, const host_signals& data, index_t length,
                     const std::function<void()>& run, const std::function<void()>& fetch = {});

void add_fft(const std::string& name, std::function<void(benchmark::State&)> body, int iterations = 10);

}  // namespace bench
