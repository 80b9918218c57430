// Calls that are captured and replayed, and symbols.
#include <numeric>
#include <sluice/algorithm.hpp>
#include <sluice/loop.hpp>

#include "diagnose/reporting.hpp"
#include "support/gate.hpp"

namespace sluice::test {
namespace {

constexpr int items = 256;

__global__ void mix_items(const int* from, int* to, int salt) {
  to[threadIdx.x] = mixed(to[threadIdx.x], from[threadIdx.x], salt);
}

std::atomic<int> times_called = 0;

void mix_through_scratch(cudaStream_t stream, const int* from, int* to, int salt) {
  ++times_called;
  auto* kept = static_cast<int*>(stream_scratch(items * sizeof(int)));
  cudaMemcpyAsync(kept, from, items * sizeof(int), cudaMemcpyDefault, stream);
  mix_items<<<1, items, 0, stream>>>(kept, to, salt);
}

/// Two chains side by side, each of which swaps its buffers.
struct swapping_loop {
  explicit swapping_loop(const runtime& rt) {
    for (std::size_t k = 0; k < x.size(); ++k) x.at(k) = buffer<int>(rt, std::vector(items, expected.at(k)));
  }

  template <class Function>
  void step(const Function& f, int salt, int launch_salt) {
    for (const std::size_t k : {0U, 2U}) {
      on_stream(f, x.at(k), x.at(k + 1), salt);
      launch({1, items}, mix_items, x.at(k + 1), x.at(k), launch_salt);
      expected.at(k + 1) = mixed(expected.at(k + 1), expected.at(k), salt);
      expected.at(k) = mixed(expected.at(k), expected.at(k + 1), launch_salt);
      std::swap(x.at(k), x.at(k + 1));
      std::swap(expected.at(k), expected.at(k + 1));
    }
  }
  [[nodiscard]] bool is_right(std::size_t k) const { return x.at(k).to_vector() == std::vector(items, expected.at(k)); }
  [[nodiscard]] bool is_right() const { return is_right(0) && is_right(2); }

  std::array<buffer<int>, 4> x;
  std::array<int, 4> expected{1, 2, 3, 4};
};

GPU_TEST(replay, holds_recordable_calls_with_swapped_buffers_and_changed_values) {
  swapping_loop loop(rt);
  times_called = 0;
  for (int step = 0; step < 9000; ++step) loop.step(recordable(mix_through_scratch), step / 3000, step);
  EXPECT_TRUE(loop.is_right());
  EXPECT_GT(rt.stats().replayed_tasks, 18'000);
  EXPECT_LT(times_called, 9000);
}

GPU_TEST(replay, holds_recordable_calls_of_a_round_trip) {
  swapping_loop loop(rt);
  for (int step = 0; step < 600; ++step) {
    for (int i = 0; i < 3; ++i) loop.step(recordable(mix_through_scratch), 1, step);
    rt.wait();
    if (step % 100 == 99) ASSERT_TRUE(loop.is_right());
  }
  EXPECT_GT(rt.stats().replays, 0);
}

GPU_TEST(recordable, keeps_a_bounded_number_of_recordings) {
  const runtime own = make_runtime(on, {.lanes = 1, .shuffle = 1});
  swapping_loop loop(own);
  for (int step = 0; step < 6000; ++step) loop.step(recordable(mix_through_scratch), step / 4, 0);
  EXPECT_TRUE(loop.is_right());
  EXPECT_GT(own.stats().cached_graphs, 100);
  EXPECT_LE(own.stats().cached_graphs, 512 + 128);
}

GPU_TEST(recordable, leaves_out_calls_on_spoiled_data) {
  const runtime own = make_runtime(on, {.lanes = 1, .shuffle = 1});
  swapping_loop loop(own);
  for (int step = 0; step < 2400; ++step) {
    if (step == 1200) on_host([](std::span<int>) { throw std::runtime_error("planned"); }, loop.x[2]);
    loop.step(recordable(mix_through_scratch), 1, step);
  }
  EXPECT_TRUE(loop.is_right(0));
  for (const std::size_t k : {2U, 3U}) EXPECT_TRUE(throws([&] { loop.x.at(k).wait(); }, {"planned"}));
}

void mix_and_synchronise(cudaStream_t stream, const int* from, int* to, int salt) {
  mix_items<<<1, items, 0, stream>>>(from, to, salt);
  if (cudaStreamSynchronize(stream) != cudaSuccess) throw error("cudaStreamSynchronize");
}

void mix_and_allocate(cudaStream_t stream, const int* from, int* to, int salt) {
  void* memory = nullptr;
  cudaMallocAsync(&memory, 16, stream);
  mix_items<<<1, items, 0, stream>>>(from, to, salt);
  cudaFreeAsync(memory, stream);
}

void mix_and_upload_a_local(cudaStream_t stream, const int* from, int* to, int salt) {
  cudaMemcpyAsync(stream_scratch(sizeof salt), &salt, sizeof salt, cudaMemcpyHostToDevice, stream);
  mix_items<<<1, items, 0, stream>>>(from, to, salt);
}

void mix_with_much_scratch(cudaStream_t stream, const int* from, int* to, int salt) {
  static_cast<void>(stream_scratch(17 << 20));
  mix_items<<<1, items, 0, stream>>>(from, to, salt);
}

GPU_TEST(recordable, runs_plainly_if_it_cannot_be_captured_and_the_report_says_why) {
  const std::pair<decltype(&mix_and_allocate), const char*> cases[] = {{mix_and_synchronise, "such as a synchronise"},
                                                                       {mix_and_allocate, "allocates in stream order"},
                                                                       {mix_and_upload_a_local, "pageable host memory"},
                                                                       {mix_with_much_scratch, "16 MiB of scratch"}};
  for (const auto& [function, reason] : cases) {
    const runtime own = make_runtime(on, {.report = true, .shuffle = 1});
    swapping_loop loop(own);
    for (int step = 0; step < 600; ++step) loop.step(recordable(function), 1, step);
    EXPECT_TRUE(loop.is_right());
    EXPECT_TRUE(holds(own.report(), std::string("A recordable call that ran plainly: on_stream at ") + __FILE__));
    EXPECT_TRUE(holds(own.report(), reason));
  }
}

GPU_TEST(recordable, with_ever_new_values_is_named_by_the_report) {
  const runtime own = make_runtime(on, {.report = true, .shuffle = 1});
  swapping_loop loop(own);
  for (int step = 0; step < 600; ++step) loop.step(recordable(mix_through_scratch), step, 0);
  EXPECT_TRUE(loop.is_right());
  EXPECT_TRUE(holds(own.report(), "Its values or addresses were new"));
}

void mix_twice(cudaStream_t stream, int* a, int* b, int salt) {
  mix_items<<<1, items, 0, stream>>>(a, b, salt);
  mix_items<<<1, items, 0, stream>>>(b, a, salt);
}

struct ends_at {
  SLUICE_FN void operator()(index_t /*only*/, index_t step, index_t last, bool& done) const { done = step == last; }
};

// A pass holds several steps, and no kernel of the calls or launches may run in those after the last.
GPU_TEST(repeat_until, unrolls_recordable_calls_and_stops_after_any_step) {
  swapping_loop loop(rt);
  auto& [a, b, c, d] = loop.expected;
  const scalar<bool> done(rt);
  for (const bool also_copies : {false, true}) {
    for (int entry = 0; entry < 30; ++entry) {
      const int most = entry % 5 == 4 ? 9 : 100;
      const auto taken = repeat_until(done, most, [&](const scalar<index_t>& step) {
        on_stream(recordable(mix_twice), loop.x[0], loop.x[1], entry / 3);
        launch({1, items}, mix_items, loop.x[0], loop.x[2], entry);
        if (also_copies) on_stream(recordable(mix_through_scratch), loop.x[2], loop.x[3], 1);
        for_each(1, ends_at{}, step, entry, done);
      });
      ASSERT_EQ(taken.get(), std::min(entry + 1, most));
      for (int step = 0; step < std::min(entry + 1, most); ++step) {
        b = mixed(b, a, entry / 3);
        a = mixed(a, b, entry / 3);
        c = mixed(c, a, entry);
        if (also_copies) d = mixed(d, c, 1);
      }
      ASSERT_TRUE(loop.is_right() && loop.is_right(1) && loop.is_right(3)) << entry;
    }
  }
  if (uses_graphs()) EXPECT_EQ(rt.stats().host_driven_loops, 0);
  EXPECT_LE(rt.stats().graphs_built, 16);
}

GPU_TEST(repeat_until, names_the_call_that_keeps_it_on_the_host) {
  const runtime own = make_runtime(on, {.report = true});
  const buffer<int> x(own, items);
  const scalar<bool> done(own);
  const std::string blamed = line(__LINE__ + 2);
  for (int entry = 0; entry < 4; ++entry) {
    repeat_until(done, 3, [&] { on_stream(mix_and_allocate, x, x, 1); });
    own.wait();
  }
  EXPECT_TRUE(holds(own.report(), blamed + " could not be captured, as it, or a library inside it, allocates"));
}

struct is_even {
  SLUICE_FN bool operator()(int value) const { return value % 2 == 0; }
};

void sort_scan_and_select(const runtime& rt, int steps) {
  const auto is_odd = [] SLUICE_FN(int value) { return value % 2 != 0; };
  const buffer<int> source(rt, iota(1000));
  const buffer<int> x(rt, 1000);
  const counted<int> kept{buffer<int>(rt, 1000), scalar<index_t>(rt)};
  const buffer<int> totals(rt, 1000);
  for (int step = 0; step < steps; ++step) {
    assign_plus(x, source, step % 2);
    sort(x, std::greater<>());
    inclusive_scan(x, x);
    step < steps / 2 ? copy_if(x, is_even{}, kept) : copy_if(x, is_odd, kept);
    mix(totals.slice(0, 400), kept.items.slice(0, 400), step);
  }
  std::vector<int> expected(400);
  for (int step = 0; step < steps; ++step) {
    std::vector<int> values = iota(1000, step % 2);
    std::partial_sum(values.rbegin(), values.rend(), values.rbegin());
    std::ranges::reverse(values);
    std::erase_if(values, [&](int each) { return (each % 2 == 0) != (step < steps / 2); });
    for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = mixed(expected[i], values[i], step);
  }
  EXPECT_TRUE(totals.slice(0, 400).to_vector() == expected);
}

GPU_TEST(replay, holds_sorts_scans_and_selections_if_they_may_be_captured) {
  const runtime own = make_runtime(on, {.capture = true});
  sort_scan_and_select(own, 6000);
  EXPECT_GT(own.stats().replayed_tasks, 10'000);
}

GPU_TEST(capture, is_off_so_that_the_device_can_be_synchronised) {
  std::atomic<bool> has_ended = false;
  on_threads(2, [&](int thread) {
    if (thread == 0) {
      sort_scan_and_select(rt, 600);
      has_ended = true;
    }
    while (!has_ended) ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  });
}

__constant__ int salts[2];
__device__ int tally;

__global__ void mix_with_symbols(int* to) {
  to[threadIdx.x] = mixed(to[threadIdx.x], salts[0], salts[1]);
  if (threadIdx.x == 0) ++tally;
}

struct mix_with_constants {
  SLUICE_FN void operator()([[maybe_unused]] index_t i, [[maybe_unused]] int* to) const {
#ifdef __CUDA_ARCH__
    to[i] = mixed(to[i], salts[1], salts[0]);
#endif
  }
};

GPU_TEST(replay, holds_tasks_on_symbols_that_change) {
  const auto constants = borrow_symbol(rt, salts);
  const auto count = borrow_symbol(rt, tally);
  const buffer<int> x(rt, items);
  fill(count, 0);
  int expected = 0;
  for (int step = 0; step < 3000; ++step) {
    copy(std::array{step, 2 * step}, constants);
    launch({1, items}, mix_with_symbols, x, also(reads(constants)), also(count));
    fill(constants.slice(1, 1), -step);
    for_each(items, mix_with_constants{}, x, also(reads(constants)));
    expected = mixed(mixed(expected, step, 2 * step), -step, step);
  }
  EXPECT_TRUE(x.to_vector() == std::vector(items, expected));
  EXPECT_EQ(count.to_vector(), std::vector{3000});
  EXPECT_GT(rt.stats().replayed_tasks, 6000);
}

GPU_TEST(borrow_symbol, refuses_what_it_cannot_lend) {
  static int on_the_host = 0;
  EXPECT_TRUE(throws([&] { (void)borrow_symbol(rt, on_the_host); }, {line(__LINE__), "__constant__ or __device__"}));
  EXPECT_TRUE(throws([] { (void)borrow_symbol(make_runtime(target::cpu), tally); }, {"needs a GPU"}));
  const auto first = borrow_symbol(rt, tally);
  EXPECT_TRUE(throws([&] { (void)borrow_symbol(rt, tally); }, {"overlap"}));
}

}  // namespace
}  // namespace sluice::test
