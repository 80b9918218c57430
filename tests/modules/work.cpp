#include "modules/work.hpp"

#include <chrono>
#include <sluice/loop.hpp>
#include <thread>

#if HAS_FFT
#include <sluice/fft.hpp>
#endif

#include "support/scenario.hpp"

using sluice::index_t;
using sluice::view;
using ints = work::ints;

// Every build gives its functor this name, as rebuilds of one plug-in do.
struct add_amount {  // NOLINT(misc-use-internal-linkage)
  SLUICE_FN void operator()(index_t i, view<int> x) const { x[i] += AMOUNT; }
};

namespace {

void add(const ints& x) { sluice::for_each(x.size(), add_amount{}, x); }

#ifdef __CUDACC__
__global__ void add_kernel(int* x) { x[threadIdx.x] += AMOUNT; }

void add_through_cuda(const ints& x) {
  const auto threads = static_cast<unsigned>(x.size());
  constexpr int more_than_usual = 100'000;
  sluice::launch({1, threads, more_than_usual}, add_kernel, x);
  sluice::on_stream([=](cudaStream_t stream, int* first) { add_kernel<<<1, threads, 0, stream>>>(first); }, x);
}

void fail_on_stream(const ints& x) {
  sluice::on_stream([](cudaStream_t stream, int* first) { add_kernel<<<1, 5000, 0, stream>>>(first); }, x);
}
#else
constexpr void (*add_kernel)(int*) = nullptr;
void add_through_cuda(const ints& /*x*/) { throw std::logic_error("it was built without nvcc"); }
void fail_on_stream(const ints& x) { add_through_cuda(x); }
#endif

void add_on_host(const ints& x, std::chrono::milliseconds delay) {
  sluice::on_host(
      [late = std::make_shared<std::chrono::milliseconds>(delay)](std::span<int> values) {
        std::this_thread::sleep_for(*late);
        for (int& each : values) each += AMOUNT;
      },
      x);
}

void add_in_every_way(const ints& x) {
  for (int step = 0; step < 1000; ++step) add(x);
  sluice::iterate(40, sluice::stage(x.size(), add_amount{}, x));
  sluice::repeat_until(sluice::scalar<bool>(), 30, [&] { add(x); });
  add_on_host(x, {});
  if (sluice::default_runtime().device().is_cuda()) return add_through_cuda(x);
  add(x);
  add(x);
}

int count_alone(int steps) {
  const ints x(1);
  for (int step = 0; step < steps; ++step) add(x);
  return x.to_vector()[0];
}

bool transforms_ones() {
#if HAS_FFT
  for (int length = 2; length < 40; ++length) {
    const sluice::buffer<sluice::complex<double>> x(length);
    sluice::fill(x, {.re = 1, .im = 0});
    sluice::fft::forward(x, x);
    if (std::abs(x.to_vector()[0].re - length) > 1e-9) return false;
  }
  return true;
#else
  return false;
#endif
}

[[maybe_unused]] const bool starts_on_a_gpu =
    sluice::test::starts_early() && sluice::default_runtime().device().is_cuda();

}  // namespace

const work* work_of_module() {
  static const work offered{.add = add,
                            .add_in_every_way = add_in_every_way,
                            .add_late = [](const ints& x) { add_on_host(x, std::chrono::milliseconds(200)); },
                            .count_alone = count_alone,
                            .transforms_ones = transforms_ones,
                            .make = [](int value) { return ints(std::vector<int>(4, value)); },
                            .lend = [](std::vector<int>& memory) { return sluice::borrow(memory); },
                            .default_runtime = [] { return sluice::default_runtime(); },
                            .fail_on_stream = fail_on_stream,
                            .ignore_errors = [] { sluice::default_runtime().on_error([](const sluice::error&) {}); },
                            .kernel = add_kernel};
  return &offered;
}
