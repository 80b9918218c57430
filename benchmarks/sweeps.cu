// Stencils over a square and a cube with fixed walls: `for_each` against a plain kernel. An iteration is one sweep.
#include "grid.cuh"
#include "loops.cuh"
#include "workspace.cuh"

namespace bench::sweeps {
namespace {

constexpr int sweeps_in_a_run = 48;
constexpr int block_width = 64;
constexpr int block_height = 4;
constexpr dim3 block(block_width, block_height);

/// A thread of a plain kernel takes so many cells along the slowest dimension, and keeps what they share in registers.
constexpr int column = 8;

/// The weights are powers of two, so the bits do not depend on which products the compiler fuses.
SLUICE_FN float seven_points(float middle, float west, float east, float north, float south, float below, float above) {
  return 0.25f * middle + 0.125f * ((west + east) + (north + south) + (below + above));
}

__global__ void sweep_square(const float* __restrict__ in, float* __restrict__ out, int n) {
  const int j = global_x();
  const int first = 1 + global_y() * column;
  if (j < 1 || j >= n - 1 || first >= n - 1) return;
  const int last = min(first + column, n - 1);
  float north = in[(first - 1) * n + j];
  float middle = in[first * n + j];
  for (int i = first; i < last; ++i) {
    const int at = i * n + j;
    const float south = in[at + n];
    out[at] = five_points(middle, north, south, in[at - 1], in[at + 1]);
    north = middle;
    middle = south;
  }
}

__global__ void sweep_cube(const float* __restrict__ in, float* __restrict__ out, int n) {
  const int j = global_y();
  const int k = global_x();
  if (j < 1 || j >= n - 1 || k < 1 || k >= n - 1) return;
  const int plane = n * n;
  const int first = 1 + static_cast<int>(blockIdx.z) * column;
  const int last = min(first + column, n - 1);
  float below = in[(first - 1) * plane + j * n + k];
  float middle = in[first * plane + j * n + k];
  for (int i = first; i < last; ++i) {
    const int at = i * plane + j * n + k;
    const float above = in[at + plane];
    out[at] = seven_points(middle, in[at - 1], in[at + 1], in[at - n], in[at + n], below, above);
    below = middle;
    middle = above;
  }
}

struct square {
  static std::size_t cells(std::size_t n) { return n * n; }

  static void queue_sweep(cudaStream_t queue, const float* in, float* out, int n) {
    const dim3 grid(blocks_covering(n, block_width), blocks_covering(n - 2, block_height * column));
    sweep_square<<<grid, block, 0, queue>>>(in, out, n);
  }

  static void submit_sweep(const sluice::buffer<float>& in, const sluice::buffer<float>& out, int n) {
    const sluice::range inside(1, n - 1);
    sluice::for_each({inside, inside}, square{}, in.reshape(n, n), out.reshape(n, n));
  }

  SLUICE_FN void operator()(index_t i, index_t j, view<const float, 2> in, view<float, 2> out) const {
    out(i, j) = five_points(in(i, j), in(i - 1, j), in(i + 1, j), in(i, j - 1), in(i, j + 1));
  }
};

struct cube {
  static std::size_t cells(std::size_t n) { return n * n * n; }

  static void queue_sweep(cudaStream_t queue, const float* in, float* out, int n) {
    const dim3 grid(blocks_covering(n, block_width), blocks_covering(n, block_height), blocks_covering(n - 2, column));
    sweep_cube<<<grid, block, 0, queue>>>(in, out, n);
  }

  static void submit_sweep(const sluice::buffer<float>& in, const sluice::buffer<float>& out, int n) {
    const sluice::range inside(1, n - 1);
    sluice::for_each({inside, inside, inside}, cube{}, in.reshape(n, n, n), out.reshape(n, n, n));
  }

  SLUICE_FN void operator()(index_t i, index_t j, index_t k, view<const float, 3> in, view<float, 3> out) const {
    out(i, j, k) = seven_points(in(i, j, k), in(i, j, k - 1), in(i, j, k + 1), in(i, j - 1, k), in(i, j + 1, k),
                                in(i - 1, j, k), in(i + 1, j, k));
  }
};

template <class S>
concept stencil = requires(cudaStream_t queue, float* array, sluice::buffer<float> data, int n, std::size_t side) {
  { S::cells(side) } -> std::same_as<std::size_t>;
  S::queue_sweep(queue, array, array, n);
  S::submit_sweep(data, data, n);
};

template <stencil Stencil>
class sweep_case {
 public:
  explicit sweep_case(int n)
      : n_(n), a_(memory_.noise(Stencil::cells(static_cast<std::size_t>(n)))), b_(memory_.noise(a_.size())) {
    memory_.expect_result_of([&] { run_kernels(); });
  }

  void with_kernel(benchmark::State& state) const {
    time_runs(state, sweeps_in_a_run, [&] { return memory_.seconds_from_start([&] { run_kernels(); }); });
    memory_.require_expected();
  }

  void with_sluice(benchmark::State& state) const {
    const sluice::runtime rt;
    lender lend(rt);
    const sluice::buffer<float> a = lend(a_);
    const sluice::buffer<float> b = lend(b_);
    const auto run = [&] {
      for (int sweep = 0; sweep < sweeps_in_a_run; sweep += 2) {
        Stencil::submit_sweep(a, b, n_);
        Stencil::submit_sweep(b, a, n_);
      }
      rt.wait();
    };
    time_runs(state, sweeps_in_a_run, [&] {
      const double seconds = memory_.seconds_from_start(run);
      lend.take_back();
      return seconds;
    });
    memory_.require_expected();
    count_replays(state, rt);
  }

 private:
  void run_kernels() const {
    for (int sweep = 0; sweep < sweeps_in_a_run; sweep += 2) {
      Stencil::queue_sweep(queue_.get(), a_.data(), b_.data(), n_);
      Stencil::queue_sweep(queue_.get(), b_.data(), a_.data(), n_);
    }
    synchronize(queue_.get());
  }

  int n_;
  workspace memory_;
  std::span<float> a_;
  std::span<float> b_;
  stream queue_ = make_stream();
};

template <stencil Stencil>
void add_case(const std::string& group, int n, int runs) {
  const std::string name = group + "/" + std::to_string(n);
  add_runs(name + "/kernel", runs, sweeps_in_a_run,
           [=](benchmark::State& state) { shared_case<sweep_case<Stencil>>(name, n)->with_kernel(state); });
  add_runs(name + "/sluice", runs, sweeps_in_a_run,
           [=](benchmark::State& state) { shared_case<sweep_case<Stencil>>(name, n)->with_sluice(state); });
}

const registrar cases([] {
  add_case<square>("sweep2d", 8192, 16);
  add_case<cube>("sweep3d", 128, 200);
  add_case<cube>("sweep3d", 384, 16);
});

}  // namespace
}  // namespace bench::sweeps
