// Compiled without nvcc, also in a build with CUDA.
#include <atomic>
#include <thread>

#include "support/gate.hpp"

namespace sluice::test {
namespace {

using ints = std::vector<int>;

constexpr int spoil_line = __LINE__ + 2;
void spoil(const buffer<int>& x) {
  on_host([](std::span<int>) { throw std::runtime_error("no luck"); }, x);
}

BACKEND_TEST(failure, spoils_what_depends_on_it_and_nothing_else) {
  const buffer<int> x(rt, iota(10));
  const buffer<int> derived(rt, 10);
  const buffer<int> before = x.clone();
  spoil(x.slice(0, 5));
  assign_plus(derived, x, 1);
  bool ran = false;
  on_host([&ran] { ran = true; }, also(reads(derived)));
  for (int again = 0; again < 2; ++again) {
    EXPECT_TRUE(throws([&] { (void)derived.to_vector(); }, {"to_vector", "on_host", line(spoil_line), "no luck"}));
  }
  EXPECT_TRUE(throws([&] { (void)total_of(rt, x).get(); }, {"no luck"}));
  EXPECT_TRUE(throws([&] { x.wait(); }, {"no luck"}));
  EXPECT_EQ(x.slice(5, 5).to_vector(), iota(5, 5));
  EXPECT_EQ(before.to_vector(), iota(10));
  rt.wait();
  EXPECT_FALSE(ran);
}

BACKEND_TEST(failure, lasts_until_the_data_is_overwritten_whole) {
  const buffer<int> x(rt, 9);
  const buffer<int> sound(rt, iota(3));
  spoil(x);
  fill(x.slice(0, 3), 7);
  copy(sound, x.slice(3, 3));
  add(x.slice(6, 3), 1);
  EXPECT_TRUE(throws([&] { x.wait(); }, {"no luck"}));
  assign_plus(x.slice(6, 3), sound, 1);
  EXPECT_EQ(x.to_vector(), (ints{7, 7, 7, 0, 1, 2, 1, 2, 3}));
}

BACKEND_TEST(failure, that_nobody_sees_reaches_the_handler_once) {
  const error_log log(rt);
  on_host([] { throw 42; }, also(reads(token(rt))));
  rt.wait();
  {
    const buffer<int> overwritten(rt, 4);
    spoil(overwritten);
    fill(overwritten, 0);
    const buffer<int> dropped(rt, 4);
    spoil(dropped);
    (void)dropped.clone();
  }
  rt.wait();
  ASSERT_EQ(log.texts().size(), 3);
  EXPECT_NE(log.texts()[0].find("no std::exception"), std::string::npos);
  EXPECT_NE(log.texts()[2].find(line(spoil_line)), std::string::npos);
}

BACKEND_TEST(failure, in_an_endless_stream_starves_no_wait_and_is_handled_one_at_a_time) {
  using namespace std::chrono_literals;
  std::atomic<int> handling = 0;
  std::atomic<int> handled = 0;
  rt.on_error([&](const error& /*failure*/) {
    EXPECT_EQ(++handling, 1);
    std::this_thread::sleep_for(200us);
    --handling;
    ++handled;
  });
  {
    const std::jthread fails([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(100us))
        on_host([] { throw 1; }, also(reads(token(rt))));
    });
    while (handled < 10) std::this_thread::yield();
    rt.wait();
  }
  rt.wait();
}

BACKEND_TEST(failure, is_thrown_once_by_the_runtimes_wait) {
  const buffer<int> x(rt, 4);
  spoil(x);
  EXPECT_TRUE(throws([&] { rt.wait(); }, {"runtime::wait", "no luck"}));
  rt.wait();
  EXPECT_TRUE(throws([&] { x.wait(); }, {"no luck"}));
}

SLUICE_TEST_ON(failure, of_a_for_each_on_the_cpu_spoils_like_any_other, target::cpu) {
  const buffer<int> x(rt, 100'000);
  sluice::for_each(x.size(), [](index_t, int*) { throw std::runtime_error("no luck"); }, x);
  add(x, 1);
  EXPECT_TRUE(throws([&] { x.wait(); }, {"for_each", line(__LINE__ - 2), "no luck"}));
  sluice::for_each(1, [&x](index_t, int*) { x.wait(); }, discard(x));
  EXPECT_TRUE(throws([&] { x.wait(); }, {"cannot wait"}));
}

SLUICE_TEST_ON(bad_input, kernels_and_streams_need_a_gpu, target::cpu) {
  const buffer<int> x(rt, 4);
  EXPECT_TRUE(throws([&] { launch({1, 1}, +[](int*) {}, x); }, {"launch", "need a GPU", line(__LINE__)}));
  EXPECT_TRUE(throws([&] { on_stream([](auto, view<int>) {}, x); }, {"on_stream", "need a GPU", line(__LINE__)}));
  EXPECT_TRUE(throws([&] { with_stream(nullptr, [](int*) {}, x); }, {"with_stream", "need a GPU", line(__LINE__)}));
}

GPU_TEST(bad_input, a_gpu_needs_tasks_compiled_by_nvcc) {
  const buffer<int> x(rt, 4);
  EXPECT_TRUE(throws([&] { sluice::for_each(4, [](index_t, int*) {}, x); }, {"for_each", "without nvcc"}));
}

TEST(bad_input, options_are_checked) {
  EXPECT_TRUE(throws([] { runtime({.device = device::cpu, .lanes = 0}); }, {"runtime", "lanes is 0"}));
  EXPECT_TRUE(throws([] { runtime({.device = device::cpu, .lanes = 33}); }, {"lanes is 33"}));
  EXPECT_TRUE(throws([] { runtime({.device = device::cpu, .memory_limit = -1}); }, {"memory_limit is -1"}));
  EXPECT_TRUE(throws([] { runtime({.device = device::cpu, .pending_limit = 0}); }, {"pending_limit is 0"}));
  EXPECT_TRUE(throws([] { runtime({.device = device::cuda(99)}); }, {"runtime", "no GPU cuda:99"}));
  EXPECT_TRUE(throws([] { runtime({.device = device::cuda(-1)}); }, {"no GPU cuda:-1"}));
}

}  // namespace
}  // namespace sluice::test
