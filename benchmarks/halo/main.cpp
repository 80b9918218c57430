// Run it as two or more ranks. Each figure is the median of some rounds, in each of which the slowest rank counts.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <sluice/mpi.hpp>
#include <stdexcept>

#include "halo.hpp"

namespace bench::halo {
namespace {

constexpr int rounds = 5;
constexpr int steps_per_round = 100;
constexpr index_t fewest_rows = 3;
constexpr index_t most_rows = 2048;

/// Microseconds for a step. All ranks get the same figure.
double time_steps(const std::function<void(int steps)>& run) {
  run(steps_per_round);
  std::array<double, rounds> times{};
  for (double& each : times) {
    MPI_Barrier(MPI_COMM_WORLD);
    const auto began = std::chrono::steady_clock::now();
    run(steps_per_round);
    each = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - began).count();
  }
  MPI_Allreduce(MPI_IN_PLACE, times.data(), rounds, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  std::ranges::sort(times);
  return times[rounds / 2] / steps_per_round;
}

double time_parts(variant& of, step_parts parts) {
  return time_steps([&](int steps) { of.run(steps, parts); });
}

std::vector<float> first_field(index_t rows, int rank) {
  std::vector<float> values(static_cast<std::size_t>((rows + 2) * columns));
  for (std::size_t k = 0; k < values.size(); ++k)
    values[k] = static_cast<float>(k * 7 % 11) + 100.0f * static_cast<float>(rank);
  return values;
}

std::unique_ptr<variant> make_blocking(const std::vector<float>& start) {
#if HAS_CUDA
  if (sluice::default_runtime().device().is_cuda()) return make_blocking_on_gpu(start);
#endif
  return make_blocking_on_cpu(start);
}

/// So many that the hand-written kernel takes as long as the hand-written exchange.
index_t balanced_rows() {
  index_t rows = 16;
  for (int pass = 0; pass < 3; ++pass) {
    const std::unique_ptr<variant> trial = make_blocking(first_field(rows, 0));
    const double exchange = time_parts(*trial, {.computes = false});
    const double kernel = time_parts(*trial, {.exchanges = false});
    rows = std::clamp<index_t>(std::llround(static_cast<double>(rows) * exchange / kernel), fewest_rows, most_rows);
  }
  return rows;
}

void require_same_steps(variant& a, variant& b) {
  a.run(7, {});
  b.run(7, {});
  const std::vector<float> ours = a.field();
  const std::vector<float> theirs = b.field();
  if (!std::equal(ours.begin() + columns, ours.end() - columns, theirs.begin() + columns)) {
    throw std::runtime_error("WRONG: the variants' fields differ");
  }
}

void measure() {
  const sluice::mpi::communicator world(MPI_COMM_WORLD);
  const auto print = [&](const char* name, double figure, const char* unit = "us") {
    if (world.rank() == 0) std::printf("%-32s %10.2f %s\n", name, figure, unit);
  };
  const index_t rows = balanced_rows();
  const std::vector<float> start = first_field(rows, world.rank());
  const std::unique_ptr<variant> blocking = make_blocking(start);
  const std::unique_ptr<variant> overlap = make_overlap(start);
  require_same_steps(*overlap, *blocking);
  if (world.rank() == 0) {
    const bool on_gpu = sluice::default_runtime().device().is_cuda();
    std::printf("halo: %d ranks, each with %d rows of 1 MiB %s\n", world.size(), static_cast<int>(rows),
                !on_gpu                 ? "on the CPU"
                : world.is_cuda_aware() ? "on a GPU, sent directly"
                                        : "on a GPU, staged");
  }
  print("halo/blocking, kernel only", time_parts(*blocking, {.exchanges = false}));
  print("halo/blocking, exchange only", time_parts(*blocking, {.computes = false}));
  print("halo/overlap, kernels only", time_parts(*overlap, {.exchanges = false}));
  print("halo/overlap, exchange only", time_parts(*overlap, {.computes = false}));
  const double by_hand = time_parts(*blocking, {});
  const double ours = time_parts(*overlap, {});
  print("halo/blocking", by_hand);
  print("halo/overlap", ours);
  print("halo/overlap over blocking", ours / by_hand, "times");

  const sluice::scalar<double> value;
  print("all_reduce of one value", time_steps([&](int steps) {
          for (int step = 0; step < steps; ++step) world.all_reduce(value, sluice::plus{});
          value.wait();
        }));
}

}  // namespace
}  // namespace bench::halo

int main() try {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  bench::halo::measure();
  MPI_Finalize();
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "halo_bench: %s\n", failure.what());
  return 1;
}
