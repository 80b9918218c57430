// A pipeline takes host data through the device in chunks, and overlaps upload, work and download.
// The data may be larger than the GPU's memory.
#include <cstdio>
#include <numeric>
#include <sluice/pipeline.hpp>
#include <sluice/sluice.hpp>
#include <vector>

using sluice::index_t, sluice::view;

int main() {
  std::vector<double> samples(3'000'000);
  std::iota(samples.begin(), samples.end(), 0.0);
  std::vector<double> means(samples.size() / 3);

  const auto mean_of_three = [] SLUICE_FN(index_t i, view<const double> from, view<double> to) {
    to[i] = (from[3 * i] + from[3 * i + 1] + from[3 * i + 2]) / 3;
  };

  // An item is 3 elements going in and 1 coming out. The body is called for each chunk of whole items, and submits
  // any tasks that fill `out`. The call returns when all the output has arrived.
  sluice::pipeline(samples, means, {3, 1}, [&](sluice::buffer<double>& in, sluice::buffer<double>& out) {
    sluice::for_each(out.size(), mean_of_three, in, out);
  });

  std::printf("%zu means, from %.0f to %.0f\n", means.size(), means.front(), means.back());
  return 0;
}
