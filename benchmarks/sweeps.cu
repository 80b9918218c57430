// Stencils over a square and a cube as `for_each` or `iterate`, against a plain kernel. An iteration is one sweep.
#include <sluice/loop.hpp>

#include "grid.cuh"
#include "loops.cuh"
#include "workspace.cuh"

namespace bench::sweeps {
namespace {

constexpr int block_width = 64;
constexpr int block_height = 4;
constexpr dim3 block(block_width, block_height);

/// A thread of a plain kernel takes so many cells along the slowest dimension, and keeps what they share in registers.
constexpr int column = 8;

/// The weights are powers of two, so the bits do not depend on which products the compiler fuses.
SLUICE_FN float seven_points(float middle, float west, float east, float north, float south, float below, float above) {
  return 0.25f * middle + 0.125f * ((west + east) + (north + south) + (below + above));
}

SLUICE_FN float conducted(float k, float middle, float north, float south, float west, float east) {
  return fmaf(0.0625f * k + 0.125f, (north + south) + (west + east) - 4 * middle, middle);
}

enum class kind : std::uint8_t { walls, coefficients, periodic };

template <kind Kind, class T>
__global__ void sweep_square(const T* __restrict__ in, const T* __restrict__ k, T* __restrict__ out, int n) {
  constexpr int wall = Kind == kind::periodic ? 0 : 1;
  const int j = global_x();
  const int first = wall + global_y() * column;
  if (j < wall || j >= n - wall || first >= n - wall) return;
  const int last = min(first + column, n - wall);
  const int west = wall == 0 && j == 0 ? n - 1 : -1;
  const int east = wall == 0 && j == n - 1 ? 1 - n : 1;
  T north = in[(first == 0 ? n - 1 : first - 1) * n + j];
  T middle = in[first * n + j];
  for (int i = first; i < last; ++i) {
    const int at = i * n + j;
    const T south = in[wall == 0 && i == n - 1 ? j : at + n];
    if constexpr (Kind == kind::coefficients) {
      out[at] = conducted(k[at], middle, north, south, in[at + west], in[at + east]);
    } else {
      out[at] = five_points(middle, north, south, in[at + west], in[at + east]);
    }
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

template <class T>
struct arrays {
  T a, b, k;
  int n;
};

template <class T>
struct inside_a_square {
  SLUICE_FN void operator()(index_t i, index_t j, view<const T, 2> in, view<T, 2> out) const {
    out(i, j) = five_points(in(i, j), in(i - 1, j), in(i + 1, j), in(i, j - 1), in(i, j + 1));
  }
};

struct with_coefficients {
  SLUICE_FN void operator()(index_t i, index_t j, view<const float, 2> in, view<const float, 2> k,
                            view<float, 2> out) const {
    out(i, j) = conducted(k(i, j), in(i, j), in(i - 1, j), in(i + 1, j), in(i, j - 1), in(i, j + 1));
  }
};

struct on_a_torus {
  SLUICE_FN void operator()(index_t i, index_t j, view<const float, 2> in, view<float, 2> out) const {
    const index_t rows = in.extent(0);
    const index_t columns = in.extent(1);
    out(i, j) = five_points(in(i, j), in(i == 0 ? rows - 1 : i - 1, j), in(i == rows - 1 ? 0 : i + 1, j),
                            in(i, j == 0 ? columns - 1 : j - 1), in(i, j == columns - 1 ? 0 : j + 1));
  }
};

struct inside_a_cube {
  SLUICE_FN void operator()(index_t i, index_t j, index_t k, view<const float, 3> in, view<float, 3> out) const {
    out(i, j, k) = seven_points(in(i, j, k), in(i, j, k - 1), in(i, j, k + 1), in(i, j - 1, k), in(i, j + 1, k),
                                in(i - 1, j, k), in(i + 1, j, k));
  }
};

template <kind Kind, class T = float>
struct square {
  using value = T;
  static constexpr bool has_coefficients = Kind == kind::coefficients;
  static std::size_t cells(std::size_t n) { return n * n; }

  static void queue_sweep(cudaStream_t queue, const arrays<T*>& x) {
    const dim3 grid(blocks_covering(x.n, block_width), blocks_covering(x.n, block_height * column));
    sweep_square<Kind><<<grid, block, 0, queue>>>(x.a, x.k, x.b, x.n);
  }

  static void submit_sweep(const arrays<sluice::buffer<T>>& x) {
    const sluice::range inside(1, x.n - 1);
    sluice::for_each({inside, inside}, inside_a_square<T>{}, x.a.reshape(x.n, x.n), x.b.reshape(x.n, x.n));
  }

  static void iterate(const arrays<sluice::buffer<T>>& x, int sweeps) {
    const sluice::range inside(1, x.n - 1);
    const auto in = x.a.reshape(x.n, x.n);
    const auto out = x.b.reshape(x.n, x.n);
    const auto run = [&](const auto& sweep) { sluice::iterate(sweeps, sweep, sluice::swap_stage(in, out)); };
    if constexpr (Kind == kind::walls) {
      run(sluice::stage({inside, inside}, inside_a_square<T>{}, in, out).reach(1));
    } else if constexpr (Kind == kind::coefficients) {
      run(sluice::stage({inside, inside}, with_coefficients{}, in, x.k.reshape(x.n, x.n), out).reach(1).local());
    } else {
      run(sluice::stage({x.n, x.n}, on_a_torus{}, in, out).reach(1).periodic());
    }
  }
};

struct cube {
  using value = float;
  static constexpr bool has_coefficients = false;
  static std::size_t cells(std::size_t n) { return n * n * n; }

  static void queue_sweep(cudaStream_t queue, const arrays<float*>& x) {
    const dim3 grid(blocks_covering(x.n, block_width), blocks_covering(x.n, block_height),
                    blocks_covering(x.n - 2, column));
    sweep_cube<<<grid, block, 0, queue>>>(x.a, x.b, x.n);
  }

  static void submit_sweep(const arrays<sluice::buffer<float>>& x) {
    const sluice::range inside(1, x.n - 1);
    sluice::for_each({inside, inside, inside}, inside_a_cube{}, x.a.reshape(x.n, x.n, x.n), x.b.reshape(x.n, x.n, x.n));
  }

  static void iterate(const arrays<sluice::buffer<float>>& x, int sweeps) {
    const sluice::range inside(1, x.n - 1);
    const auto in = x.a.reshape(x.n, x.n, x.n);
    const auto out = x.b.reshape(x.n, x.n, x.n);
    sluice::iterate(sweeps, sluice::stage({inside, inside, inside}, inside_a_cube{}, in, out).reach(1).local(),
                    sluice::swap_stage(in, out));
  }
};

template <class S>
concept stencil = requires(cudaStream_t queue, arrays<typename S::value*> plain,
                           arrays<sluice::buffer<typename S::value>> lent, std::size_t side) {
  { S::cells(side) } -> std::same_as<std::size_t>;
  S::queue_sweep(queue, plain);
  S::iterate(lent, 2);
};

enum class written_as : std::uint8_t { for_each, iterate };

template <stencil Stencil>
class sweep_case {
  using value = typename Stencil::value;

 public:
  /// `sweeps` is even.
  sweep_case(int n, int sweeps) : sweeps_(sweeps) {
    const std::size_t cells = Stencil::cells(static_cast<std::size_t>(n));
    x_ = {memory_.noise<value>(cells), memory_.noise<value>(cells),
          memory_.noise<value>(Stencil::has_coefficients ? cells : 1), n};
    memory_.expect_result_of([&] { run_kernels(); });
  }

  void with_kernel(benchmark::State& state) const {
    time_runs(state, sweeps_, [&] { return memory_.seconds_from_start([&] { run_kernels(); }); });
    memory_.require_expected();
  }

  template <written_as How>
  void with_sluice(benchmark::State& state) const {
    const sluice::runtime rt;
    lender lend(rt);  // NOLINT(misc-const-correctness): lending changes it
    arrays<sluice::buffer<value>> lent{lend(x_.a), lend(x_.b), lend(x_.k), x_.n};
    const auto run = [&] {
      if constexpr (How == written_as::iterate) {
        Stencil::iterate(lent, sweeps_);
      } else {
        for (int sweep = 0; sweep < sweeps_; ++sweep, std::swap(lent.a, lent.b)) Stencil::submit_sweep(lent);
      }
      rt.wait();
    };
    time_runs(state, sweeps_, [&] {
      const double seconds = memory_.seconds_from_start(run);
      lend.take_back();
      return seconds;
    });
    memory_.require_expected();
    count_replays(state, rt);
  }

 private:
  void run_kernels() const {
    arrays<value*> plain{x_.a.data(), x_.b.data(), x_.k.data(), x_.n};
    for (int sweep = 0; sweep < sweeps_; ++sweep, std::swap(plain.a, plain.b))
      Stencil::queue_sweep(queue_.get(), plain);
    synchronize(queue_.get());
  }

  int sweeps_;
  workspace memory_;
  arrays<std::span<value>> x_{};
  stream queue_ = make_stream();
};

template <stencil Stencil, written_as How = written_as::iterate>
void add_case(const std::string& group, int n, int sweeps, int runs) {
  const std::string name = group + "/" + std::to_string(n);
  const auto shared = [=] { return shared_case<sweep_case<Stencil>>(name, n, sweeps); };
  add_runs(name + "/kernel", runs, sweeps, [=](benchmark::State& state) { shared()->with_kernel(state); });
  add_runs(name + "/sluice", runs, sweeps,
           [=](benchmark::State& state) { shared()->template with_sluice<How>(state); });
}

const registrar cases([] {
  add_case<square<kind::walls>, written_as::for_each>("sweep2d", 8192, 48, 16);
  add_case<cube, written_as::for_each>("sweep3d", 128, 48, 200);
  add_case<cube, written_as::for_each>("sweep3d", 384, 48, 16);
  add_case<cube>("stencil3d", 128, 240, 100);
  add_case<cube>("stencil3d", 384, 240, 4);
  add_case<cube>("stencil3d", 640, 240, 2);
  add_case<square<kind::coefficients>>("coefficients", 8192, 1000, 2);
  add_case<square<kind::periodic>>("periodic", 4096, 1000, 4);
  add_case<square<kind::walls>>("sweep_float", 8192, 1000, 2);
  add_case<square<kind::walls, double>>("sweep_double", 8192, 1000, 2);
});

}  // namespace
}  // namespace bench::sweeps
