// Six element-wise stages, each of which writes an array: `iterate(1, ...)` against a kernel that is fused by hand.
#include <array>
#include <sluice/loop.hpp>

#include "grid.cuh"
#include "workspace.cuh"

namespace bench::fused {
namespace {

constexpr int items = 1 << 24;
constexpr int steps_in_a_run = 20;
constexpr std::size_t stages = 6;

/// Stage `k` makes array `k + 2` of the two before it.
SLUICE_FN float next_of(float older, float newer) { return 0.5f * older - 0.25f * newer; }

using arrays = std::array<float4*, stages + 2>;

__global__ void all_stages(arrays x) {
  const int i = global_x();
  float4 older = x[0][i];
  float4 newer = x[1][i];
#pragma unroll
  for (std::size_t k = 2; k < x.size(); ++k) {
    const float4 next{next_of(older.x, newer.x), next_of(older.y, newer.y), next_of(older.z, newer.z),
                      next_of(older.w, newer.w)};
    x[k][i] = next;
    older = newer;
    newer = next;
  }
}

struct one_stage {
  SLUICE_FN void operator()(index_t i, view<const float> older, view<const float> newer, view<float> next) const {
    next[i] = next_of(older[i], newer[i]);
  }
};

class fused_case {
 public:
  fused_case() {
    for (std::span<float>& each : x_) each = memory_.noise(items);
    memory_.expect_result_of([&] { run_kernels(); });
  }

  void with_kernel(benchmark::State& state) const {
    time_runs(state, steps_in_a_run, [&] { return memory_.seconds_from_start([&] { run_kernels(); }); });
    memory_.require_expected();
  }

  void with_sluice(benchmark::State& state) const {
    const sluice::runtime rt;
    lender lend(rt);
    std::vector<sluice::buffer<float>> x;
    std::ranges::transform(x_, std::back_inserter(x), std::ref(lend));
    const auto stage = [&](std::size_t k) {
      return sluice::stage(items, one_stage{}, x[k], x[k + 1], x[k + 2]).reach(0);
    };
    time_runs(state, steps_in_a_run, [&] {
      const double seconds = memory_.seconds_from_start([&] {
        for (int k = 0; k < steps_in_a_run; ++k)
          sluice::iterate(1, stage(0), stage(1), stage(2), stage(3), stage(4), stage(5));
        rt.wait();
      });
      lend.take_back();
      return seconds;
    });
    memory_.require_expected();
  }

 private:
  void run_kernels() const {
    constexpr int block = 256;
    arrays x{};
    std::ranges::transform(x_, x.begin(), [](std::span<float> each) { return reinterpret_cast<float4*>(each.data()); });
    for (int k = 0; k < steps_in_a_run; ++k) all_stages<<<items / 4 / block, block, 0, queue_.get()>>>(x);
    synchronize(queue_.get());
  }

  workspace memory_;
  std::array<std::span<float>, stages + 2> x_;
  stream queue_ = make_stream();
};

const registrar cases([] {
  constexpr int runs = 24;
  const std::string name = "fused/2^24";
  add_runs(name + "/kernel", runs, steps_in_a_run,
           [=](benchmark::State& state) { shared_case<fused_case>(name)->with_kernel(state); });
  add_runs(name + "/sluice", runs, steps_in_a_run,
           [=](benchmark::State& state) { shared_case<fused_case>(name)->with_sluice(state); });
});

}  // namespace
}  // namespace bench::fused
