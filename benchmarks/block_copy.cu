// Copies the left half of the columns of a matrix of floats to the right half of another. An iteration is one copy.
#include <sluice/algorithm.hpp>

#include "timed_runs.cuh"

namespace bench::block_copy {
namespace {

constexpr index_t side = 8192;
constexpr index_t half = side / 2;
constexpr int copies = 20;
constexpr int runs = 20;

template <std::invocable Copy, std::invocable Wait>
void time_copies(benchmark::State& state, const Copy& copy, const Wait& wait) {
  time_runs(state, copies, [&] {
    return seconds_for([&] {
      for (int k = 0; k < copies; ++k) copy();
      wait();
    });
  });
}

void with_memcpy2d(benchmark::State& state) {
  const auto from = make_device_array<float>(side * side);
  const auto to = make_device_array<float>(side * side);
  const stream queue = make_stream();
  constexpr std::size_t pitch = side * sizeof(float);
  const auto copy = [&] {
    check(cudaMemcpy2DAsync(to.get() + half, pitch, from.get(), pitch, pitch / 2, side, cudaMemcpyDeviceToDevice,
                            queue.get()));
  };
  time_copies(state, copy, [&] { synchronize(queue.get()); });
}

void with_sluice(benchmark::State& state) {
  const sluice::runtime rt;
  const sluice::buffer<float, 2> from(rt, {side, side});
  const sluice::buffer<float, 2> to(rt, {side, side});
  const auto left = from.block({0, side}, {0, half});
  const auto right = to.block({0, side}, {half, side});
  sluice::fill(left, 1);
  time_copies(state, [&] { sluice::copy(left, right); }, [&] { rt.wait(); });
  require(sluice::min(right).get() == 1 && sluice::max(to.block({0, side}, {0, half})).get() == 0, "the copy");
}

const registrar cases([] {
  add_runs("block_copy/8192/memcpy2d", runs, copies, with_memcpy2d);
  add_runs("block_copy/8192/sluice", runs, copies, with_sluice);
});

}  // namespace
}  // namespace bench::block_copy
