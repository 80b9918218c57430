// The one file that needs relocatable device code.
#include <cmath>
#include <cub/block/block_reduce.cuh>

#include "rows.cuh"

namespace bench {
namespace {

constexpr int block = 256;

// The inputs are positive, so their bits order as integers do.
template <bool Sums>
__global__ void child(const float* row, int width, float* top, float* sum) {
  const float shift = Sums ? *top : 0;
  float mine = 0;
  for (auto i = static_cast<int>(blockIdx.x * block + threadIdx.x); i < width;
       i += static_cast<int>(gridDim.x) * block) {
    mine = Sums ? mine + __expf(row[i] - shift) : fmaxf(mine, row[i]);
  }
  cub::BlockReduce<float, block> all;
  mine = Sums ? all.Sum(mine) : all.Reduce(mine, [](float a, float b) { return a < b ? b : a; });
  if (threadIdx.x != 0) return;
  if (Sums) {
    atomicAdd(sum, mine);
  } else {
    atomicMax(reinterpret_cast<int*>(top), __float_as_int(mine));
  }
}

__global__ void parent(const float* x, int width, float* tops, float* sums) {
  const std::size_t row = blockIdx.x;
  const int blocks = min(1024, (width + 4095) / 4096);
  tops[row] = sums[row] = 0;
  // NOLINTBEGIN(modernize-use-nullptr): the finding is in the code that clang makes of a launch
  child<false><<<blocks, block>>>(x + row * width, width, tops + row, sums + row);
  child<true><<<blocks, block>>>(x + row * width, width, tops + row, sums + row);
  // NOLINTEND(modernize-use-nullptr)
}

}  // namespace

void dynamic_parallelism(benchmark::State& state, int width) {
  const auto rows = static_cast<unsigned>(all_items / width);
  const float* x = big_input::get().raw.get();
  const auto tops = make_device_array<float>(rows);
  const auto sums = make_device_array<float>(rows);
  const stream queue = make_stream();
  time_calls(
      state, [&] { parent<<<rows, 1, 0, queue.get()>>>(x, width, tops.get(), sums.get()); },
      [&] { check(cudaStreamSynchronize(queue.get())); });
  std::vector<float> got = download(tops.get(), rows);
  const std::vector<float> totals = download(sums.get(), rows);
  for (std::size_t row = 0; row < rows; ++row) got[row] += std::log(totals[row]);
  check_rows(got, uniform_offsets(width));
}

}  // namespace bench
