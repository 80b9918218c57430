// Data that is larger than the device's memory limit.
#include <cstdlib>
#include <sluice/algorithm.hpp>
#include <sluice/cublas.hpp>

#include "bench.hpp"
#include "cuda_handles.cuh"

namespace bench {
namespace {

constexpr index_t spill_limit = index_t{4} << 30;

/// Runs it once to warm up, and counts what the timed runs move.
template <std::invocable Run>
void time_spilling(benchmark::State& state, const sluice::runtime& rt, const Run& run) {
  run();
  rt.wait();
  const sluice::runtime_stats before = rt.stats();
  for ([[maybe_unused]] auto each : state) {
    run();
    rt.wait();
  }
  const auto in_a_run = [&](index_t bytes) {
    return static_cast<double>(bytes >> 20) / 1024 / static_cast<double>(state.iterations());
  };
  state.counters["fetched_GiB"] = in_a_run(rt.stats().fetched_bytes - before.fetched_bytes);
  state.counters["evicted_GiB"] = in_a_run(rt.stats().evicted_bytes - before.evicted_bytes);
}

constexpr int sweep_passes = 5;
constexpr index_t swept_slices = 128;
constexpr index_t ints_in_a_slice = 16 << 20;

struct count_pass {
  SLUICE_FN void operator()(index_t i, int* x) const { ++x[i]; }
};

/// Slices are independent, so Sluice may take several passes over one before the next. With `in_order`, a token forbids
/// that.
void sweep_slices(benchmark::State& state, bool in_order, bool evicts_least_recent) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment
  setenv("SLUICE_TEST_LRU", evicts_least_recent ? "1" : "0", 1);
  const sluice::runtime rt({.memory_limit = spill_limit, .spill = true});
  unsetenv("SLUICE_TEST_LRU");
  // NOLINTEND(concurrency-mt-unsafe)
  const sluice::buffer<int, 2> x(rt, {swept_slices, ints_in_a_slice});
  const sluice::token turn(rt);
  time_spilling(state, rt, [&] {
    for (index_t k = 0; k < sweep_passes * swept_slices; ++k) {
      const sluice::buffer<int, 2> slice = x.slice(k % swept_slices, 1);
      in_order ? sluice::for_each(ints_in_a_slice, count_pass{}, slice, turn)
               : sluice::for_each(ints_in_a_slice, count_pass{}, slice);
    }
  });
  for (index_t k = 0; k < swept_slices; ++k) {
    require(sluice::sum(x.slice(k, 1)).get() == sweep_passes * (state.iterations() + 1) * ints_in_a_slice, "a slice");
  }
}

void sweep_the_link(benchmark::State& state) {
  constexpr std::size_t count = ints_in_a_slice;
  const std::array on_device{make_device_array<int>(count), make_device_array<int>(count)};
  const std::array on_host{make_pinned_array<int>(count), make_pinned_array<int>(count)};
  const std::array queues{make_stream(), make_stream()};
  for ([[maybe_unused]] auto each : state) {
    for (index_t k = 0; k < sweep_passes * swept_slices; ++k) {
      check(cudaMemcpyAsync(on_device[0].get(), on_host[0].get(), count * sizeof(int), cudaMemcpyDefault,
                            queues[0].get()));
      check(cudaMemcpyAsync(on_host[1].get(), on_device[1].get(), count * sizeof(int), cudaMemcpyDefault,
                            queues[1].get()));
    }
    for (const stream& queue : queues) check(cudaStreamSynchronize(queue.get()));
  }
}

constexpr int product_side = 32768;
constexpr int product_tile = 4096;

// Row-major tiles are their transposes to cuBLAS, so the factors change places. Its default for floats has no TF32.
void multiply_tiles(cudaStream_t /*stream*/, cublasHandle_t blas, const float* a, const float* b, float* c,
                    float kept) {
  const float one = 1;
  require(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, product_tile, product_tile, product_tile, &one, b, product_side,
                      a, product_side, &kept, c, product_side) == CUBLAS_STATUS_SUCCESS,
          "cuBLAS's status");
}

void tiled_product(benchmark::State& state, bool spills) {
  const sluice::runtime rt({.memory_limit = spills ? spill_limit : 0, .spill = spills});
  const auto make_matrix = [&] { return sluice::buffer<float, 2>(rt, {product_side, product_side}, sluice::no_init); };
  const std::array matrices{make_matrix(), make_matrix(), make_matrix()};
  const auto tile = [&](std::size_t which, index_t i, index_t j) {
    return matrices.at(which).block({i * product_tile, (i + 1) * product_tile},
                                    {j * product_tile, (j + 1) * product_tile});
  };
  constexpr index_t tiles = product_side / product_tile;
  for (index_t i = 0; i < tiles; ++i) {
    for (index_t j = 0; j < tiles; ++j) {
      sluice::fill(tile(0, i, j), static_cast<float>(i + 1));
      sluice::fill(tile(1, i, j), static_cast<float>(i + j));
    }
  }
  time_spilling(state, rt, [&] {
    for (index_t ik = 0; ik < tiles * tiles; ++ik) {
      const index_t i = ik / tiles;
      const index_t k = ik % tiles;
      for (index_t j = 0; j < tiles; ++j) {
        sluice::on_stream(multiply_tiles, sluice::cublas, tile(0, i, k), tile(1, k, j), tile(2, i, j),
                          k == 0 ? 0.0F : 1.0F);
      }
    }
  });
  for (index_t ij = 0; ij < tiles * tiles; ++ij) {
    const index_t wanted = (ij / tiles + 1) * product_tile * (tiles * (tiles - 1) / 2 + tiles * (ij % tiles));
    const sluice::block<float, 2> found = tile(2, ij / tiles, ij % tiles);
    require(sluice::min(found).get() == static_cast<float>(wanted) &&
                sluice::max(found).get() == static_cast<float>(wanted),
            "a tile");
  }
}

void add_long(const std::string& name, std::function<void(benchmark::State&)> body) {
  add(name, needs::gpu, std::move(body))->UseRealTime()->Iterations(2);
}

const registrar spills([] {
  for (const bool in_order : {false, true}) {
    const std::string name = in_order ? "spill_sweep/8GiB_in_order/" : "spill_sweep/8GiB/";
    add_long(name + "sluice", [=](benchmark::State& state) { sweep_slices(state, in_order, false); });
    add_long(name + "lru", [=](benchmark::State& state) { sweep_slices(state, in_order, true); });
    add_long(name + "link", sweep_the_link);
  }
  add_long("spill_gemm/32768/sluice", [](benchmark::State& state) { tiled_product(state, true); });
  add_long("spill_gemm/32768/in_core", [](benchmark::State& state) { tiled_product(state, false); });
});

}  // namespace
}  // namespace bench
