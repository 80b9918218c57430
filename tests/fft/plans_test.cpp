// Plans: their cache, threads and loops.
#include <sluice/loop/repeat_until.hpp>

#include "fft/reference.hpp"

namespace sluice::test {
namespace {

using cfloat = complex<float>;

buffer<cfloat> impulse(const runtime& rt, index_t n) {
  const buffer<cfloat> x(rt, n);
  fill(x.slice(0, 1), {1, 0});
  return x;
}

bool is_all(const buffer<cfloat>& x, float value) {
  return relative_error(x.to_vector(), std::vector<exact>(static_cast<std::size_t>(x.size()), value)) <
         tolerance<float>;
}

FFT_TEST(fft_plans, are_bounded_and_outlast_their_eviction) {
  const runtime own = make_runtime(on, {.fft_plans = 8});
  std::vector<buffer<cfloat>> results;
  index_t free_early = 0;
  bool has_given_up = false;  // A call waits for room for a second, and one plan may take longer to make
  for (index_t n = 1; n <= 500; ++n) {
    const auto began = std::chrono::steady_clock::now();
    fft::forward(impulse(own, n), results.emplace_back(own, n));
    has_given_up = has_given_up || std::chrono::steady_clock::now() - began >= std::chrono::seconds(1);
    const index_t plans = own.stats().fft_plans;
    if (!has_given_up) ASSERT_LE(plans, 16);
    if (plans < 16) has_given_up = false;
    if (n == 100 && on == target::cuda) free_early = free_device_bytes();
  }
  for (const buffer<cfloat>& each : results) EXPECT_TRUE(is_all(each, 1)) << each.size();
  own.wait();
  EXPECT_EQ(own.stats().fft_plans, 8);
  if (on == target::cuda) EXPECT_LT(free_early - free_device_bytes(), 64 << 20);
}

FFT_TEST(replay, holds_transforms_if_they_may_be_captured) {
  const runtime own = make_runtime(on, {.fft_plans = 1, .shuffle = 1, .capture = true});
  const buffer<cfloat> in(own, 1031);
  const buffer<cfloat> out(own, 1031);
  // The same addresses meet other plans, and a plan that was evicted is made anew.
  for (const index_t n : {1024, 1031, 1024}) {
    for (int step = 1; step <= 1000; ++step) {
      fill(in.slice(0, 1), {static_cast<float>(step), 0});
      fft::forward(in.slice(0, n), out.slice(0, n));
    }
    EXPECT_TRUE(is_all(out.slice(0, n), 1000)) << n;
  }
  if (on == target::cuda) EXPECT_GT(own.stats().replayed_tasks, 100);
}

FFT_TEST(fft_plans, never_shut_out_the_thread_that_their_tasks_wait_for) {
  const runtime own = make_runtime(on, {.fft_plans = 1});
  const gate held;
  const buffer<cfloat> x = impulse(own, 20);
  held.hold(x.as<int>());
  std::vector<buffer<cfloat>> results;
  for (index_t n = 10; n < 20; ++n) fft::forward(x.slice(0, n), results.emplace_back(own, n));
  const buffer<cfloat> unrelated = impulse(own, 33);
  fft::forward(unrelated, unrelated);
  EXPECT_TRUE(is_all(unrelated, 1));
  EXPECT_TRUE(held.is_shut());
  held.open();
  for (const buffer<cfloat>& each : results) EXPECT_TRUE(is_all(each, 1));
}

FFT_TEST(fft_plans, can_be_made_ahead_without_the_data) {
  const gate held;
  const buffer<cfloat> x = impulse(rt, 1000);
  held.hold(x.as<int>());
  fft::plan_inverse(x, x).wait();
  EXPECT_TRUE(held.is_shut());
  const index_t tasks = rt.stats().tasks;
  fft::inverse(x, x, {.scale = fft::scaling::forward});
  EXPECT_EQ(rt.stats().tasks, tasks + 1);
  held.open();
  EXPECT_TRUE(is_all(x, 1));
}

FFT_TEST(fft_plans, serve_eight_threads_at_one_prime_length) {
  const index_t n = on == target::cuda ? 100'003 : 1009;
  on_threads(8, [&](int thread) {
    const index_t tone = 17 + 100 * thread;
    std::vector<cfloat> wave;
    for (index_t i = 0; i < n; ++i) {
      const double angle = 2 * std::numbers::pi * static_cast<double>(i * tone % n) / static_cast<double>(n);
      wave.push_back({static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
    }
    std::vector<exact> peak(wave.size());
    peak[static_cast<std::size_t>(tone)] = static_cast<long double>(n);
    const buffer<cfloat> x(rt, wave);
    const buffer<cfloat, 2> spectra(rt, {200, n});
    for (index_t k = 0; k < 200; ++k) fft::forward(x, spectra.slice(k, 1).reshape(n));
    const std::vector<cfloat> first = spectra.slice(0, 1).to_vector();
    EXPECT_LT(relative_error(first, peak), tolerance<float>);
    for (index_t k = 2; k < 200; k += 2) ASSERT_TRUE(spectra.slice(k, 1).to_vector() == first) << k;
    for (index_t k = 1; k < 200; k += 22)
      EXPECT_LT(relative_error(spectra.slice(k, 1).to_vector(), peak), tolerance<float>);
  });
  EXPECT_LE(rt.stats().fft_plans, 2);
}

FFT_TEST(fft_plans, are_first_made_inside_loops) {
  for (const index_t n : {127, 131, 4099}) {
    const std::vector<cfloat> signal = noise<cfloat>(n);
    const std::vector<exact> expected = direct_dft(widen(signal), {n});
    const runtime own = make_runtime(on);
    for (const runtime& each : {rt, own}) {
      const buffer<cfloat> x(each, signal);
      const buffer<cfloat> spectrum(each, n);
      const auto step = [&] { fft::forward(x, spectrum), fft::inverse(spectrum, x); };
      const scalar<bool> done(each);
      for (int k = 1; k <= 4; ++k) {
        &detail::peer::core_of(each) == &detail::peer::core_of(rt) ? step() : void(repeat_until(done, 3, step));
        EXPECT_LT(relative_error(spectrum.to_vector(), expected), 6 * k * tolerance<float>) << n << ", step " << k;
      }
    }
    if (uses_graphs()) EXPECT_EQ(own.stats().host_driven_loops, 0) << n;
  }
}

FFT_TEST(fft_plans, and_scratch_may_change_between_entries_of_a_loop) {
  const runtime own = make_runtime(on, {.fft_plans = 2});
  const std::vector<float> signal = noise<float>(4099);
  const auto loop = [&] {
    const buffer<float> x(own, signal);
    const buffer<cfloat> spectrum(own, x.size() / 2 + 1);
    const scalar<bool> done(own);
    const scalar<std::int64_t> total(own);
    const auto step = [&] {
      fft::forward(x, spectrum);
      fft::inverse(spectrum, x);
      add_up(x.as<int>(), total);
    };
    repeat_until(done, 10, step);
    for (int k = 0; k < 30; ++k) step();
    return std::pair(x.to_vector(), total.get());
  };
  const auto first = loop();
  for (const index_t n : {100'003, 150'000, 1 << 18}) {
    const buffer<cfloat> large = impulse(own, n);
    fft::forward(large, large);
    EXPECT_TRUE(is_all(large, 1));
  }
  own.wait();
  std::vector<buffer<int>> sentinels;
  for (index_t size = 1000; size < 1'000'000; size = size * 5 / 4) sentinels.emplace_back(own, iota(size));
  EXPECT_TRUE(loop() == first);
  for (const buffer<int>& each : sentinels) EXPECT_TRUE(each.to_vector() == iota(each.size()));
}

FFT_TEST(fft_plans, give_slices_the_same_bits_however_the_calls_are_merged) {
  constexpr index_t n = 1000;
  constexpr index_t count = 300;
  const std::vector<cfloat> signal = noise<cfloat>(n * count);
  const buffer<cfloat> x(rt, signal);
  const buffer<cfloat> alone(rt, x.size());
  for (index_t k = count; k-- > 0; rt.wait()) fft::forward(x.slice(k * n, n), alone.slice(k * n, n));
  for (int round = 0; round < 4; ++round, rt.wait()) {
    const buffer<cfloat> y = x.clone();
    const gate held;
    held.hold(y.as<int>());
    for (index_t k = 0; k < count; ++k) {
      if (k != 100) fft::forward((round % 2 == 0 ? x : y).slice(k * n, n), y.slice(k * n, n));
    }
    held.open();
    EXPECT_TRUE(y.slice(100 * n, n).to_vector() == x.slice(100 * n, n).to_vector());
    copy(alone.slice(100 * n, n), y.slice(100 * n, n));
    EXPECT_TRUE(y.to_vector() == alone.to_vector()) << round;
  }
}

GPU_TEST(fft_plans, name_a_length_that_cufft_refuses) {
  // A prime this large would need more than 2^32 points of padding.
  constexpr index_t prime = 4'294'967'311;
  const buffer<cfloat> x(rt, prime, no_init);
  for (int attempt = 0; attempt < 2; ++attempt) {
    fft::forward(x, x);
    EXPECT_TRUE(throws([&] { x.wait(); }, {"fft::forward at", "4294967311"}));
    fill(x, {});
  }
}

}  // namespace
}  // namespace sluice::test
