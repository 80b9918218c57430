#include <cstdio>
#include <sluice/algorithm.hpp>
#include <sluice/fft.hpp>
#include <sluice/loop.hpp>
#include <sluice/sluice.hpp>

namespace {

struct tally {
  sluice::index_t* sum;
};

}  // namespace

int main() {
  const sluice::scalar<sluice::index_t> total(0);
  sluice::for_each(
      101, [] SLUICE_FN(sluice::index_t i, tally own) { sluice::atomic_add(own.sum, i); }, sluice::pack<tally>(total));
  const sluice::buffer<sluice::complex<float>> ones(8);
  sluice::fill(ones, {1, 0});
  sluice::fft::forward(ones, ones);
  if (ones.to_vector()[0].re != 8) return 1;
  // Tiles and CUB have code that differs between GPUs and toolkits.
  std::vector<sluice::buffer<int>> pair;
  const auto add_one = [&] { pair.emplace_back(sluice::default_runtime(), 8).wait(); };
  while (pair.size() < 2) add_one();
  const sluice::buffer<int>& x = pair[0];
  const sluice::buffer<int>& y = pair[1];
  const auto step = []
      SLUICE_FN(sluice::index_t i, sluice::view<const int> u, sluice::view<int> v) { v[i] = u[i] + 1; };
  sluice::iterate(4, sluice::stage(8, step, x, y).reach(0), sluice::swap_stage(x, y));
  sluice::inclusive_scan(x, y);
  if (y.to_vector()[7] != 32) return 1;
#ifdef __CUDACC__
  const char* const compiler = "nvcc";
#else
  const char* const compiler = "c++";
#endif
  std::printf("%d by %s\n", static_cast<int>(total.get()), compiler);
}
