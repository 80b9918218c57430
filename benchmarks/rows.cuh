// 2^27 floats on the device, cut into rows, and the log-sum-exp of each row.
#pragma once

#include <vector>

#include "bench.hpp"
#include "cuda_handles.cuh"

namespace bench {

inline constexpr int all_items = 1 << 27;

/// The same random floats for Sluice and for hand-written code.
struct big_input {
  std::vector<float> host;
  sluice::buffer<float> data;
  device_array<float> raw;

  static const big_input& get();
};

/// Checks a spread of the rows against double precision.
void check_rows(const std::vector<float>& got, const std::vector<index_t>& offsets);
std::vector<index_t> uniform_offsets(int width);

/// About half of the items.
struct is_kept {
  __host__ __device__ bool operator()(float x) const { return (static_cast<int>(x * 64) & 1) == 0; }
};

void check_total(float got);
void check_sorted(const std::vector<float>& got);
void check_kept(const std::vector<float>& got);

/// Times `algorithm(scratch, bytes, stream)`, a call of CUB's, with scratch set aside beforehand.
void time_cub(benchmark::State& state, const std::function<cudaError_t(void*, std::size_t&, cudaStream_t)>& algorithm);

void add_on_gpu(const std::string& name, std::function<void(benchmark::State&)> run);

/// One read of the data: CUB's sum.
void flat_sum(benchmark::State& state);
void cub_segmented(benchmark::State& state, const std::vector<index_t>& offsets);
void cub_scan(benchmark::State& state);
void cub_sort(benchmark::State& state);
void cub_copy_if(benchmark::State& state);
/// Each parent launches its row's two reductions in order.
void dynamic_parallelism(benchmark::State& state, int width);

}  // namespace bench
