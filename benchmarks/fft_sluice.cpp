// The same FFTs with Sluice.
#include <sluice/fft.hpp>
#include <sluice/pipeline.hpp>

#include "fft.hpp"

namespace bench {
namespace {

using points = sluice::buffer<point>;

void through_a_pipeline(benchmark::State& state, index_t length, bool is_pinned) {
  const host_signals data = host_signals::of(length, is_pinned);
  const auto body = [](const points& in, const points& out, sluice::chunk place) {
    sluice::fft::forward(in, out, {.batch = place.items});
  };
  time_transforms(state, data, length, [&] { sluice::pipeline(data.in, data.out, length, body); });
}

void in_buffers(benchmark::State& state, index_t length, index_t count, index_t together, int rounds) {
  const host_signals all = host_signals::of(length, true);
  const auto size = static_cast<std::size_t>(length * count);
  const host_signals data{all.in.first(size), all.out.first(size)};
  const points in(data.in);
  const points out(size);
  const index_t part = together * length;
  const auto run = [&] {
    for (int round = 0; round < rounds; ++round) {
      for (index_t first = 0; first < in.size(); first += part) {
        sluice::fft::forward(in.slice(first, part), out.slice(first, part), {.batch = together});
      }
    }
    out.wait();
  };
  time_transforms(state, data, length, run, [&] { std::ranges::copy(out.to_vector(), data.out.begin()); });
}

const registrar ffts_with_sluice([] {
  for (const index_t length : fft_lengths) {
    for (const bool is_pinned : {true, false}) {
      add_fft((is_pinned ? "fft_pinned/" : "fft_pageable/") + std::to_string(length) + "/sluice",
              [=](benchmark::State& state) { through_a_pipeline(state, length, is_pinned); });
    }
  }
  add_fft("fft_slices/5000/sluice",
          [](benchmark::State& state) { in_buffers(state, slice_length, slice_count, 1, 1); });
  add_fft("fft_slices/5000/sluice_batched",
          [](benchmark::State& state) { in_buffers(state, slice_length, slice_count, slice_count, 1); });
  add_fft("fft_device/4096/sluice", [](benchmark::State& state) {
    const index_t all = std::ssize(host_signals::of(large_length, true).in) / large_length;
    const int rounds = calls_per_batch;
    in_buffers(state, large_length, all, all, rounds);
  });
});

}  // namespace
}  // namespace bench
