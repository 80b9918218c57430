// What a report says of transforms.
#include <sluice/fft.hpp>

#include "diagnose/reporting.hpp"

namespace sluice::test {
namespace {

BACKEND_TEST(fft_report, finds_many_small_transforms) {
  if (on != target::cuda && SLUICE_HAS_FFTW == 0) GTEST_SKIP() << "built without FFTW";
  expect_finding(on, "Many small FFTs: fft::forward", [](const runtime& own, bool is_mended) {
    constexpr index_t length = 64;
    const buffer<complex<float>> x(own, 100 * length);
    const index_t batch = is_mended ? 100 : 1;
    for (index_t first = 0; first < x.size(); first += batch * length) {
      const auto part = x.slice(first, batch * length);
      fft::forward(part, part, {.batch = batch});
    }
    return line(__LINE__ - 2);
  });
}

BACKEND_TEST(fft_report, finds_planning_that_a_transform_waited_for) {
  if (on != target::cuda && SLUICE_HAS_FFTW == 0) GTEST_SKIP() << "built without FFTW";
  expect_finding(on, "Planning: fft::forward", [](const runtime& own, bool is_mended) {
    const buffer<complex<float>> x(own, 1000);
    if (is_mended) fft::plan_forward(x, x).wait();
    fft::forward(x, x);
    return line(__LINE__ - 1);
  });
}

}  // namespace
}  // namespace sluice::test
