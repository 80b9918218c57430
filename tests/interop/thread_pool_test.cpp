// The CPU's threads, in numbers that need not be the machine's.
#include <latch>
#include <set>
#include <thread>

#include "support/harness.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

runtime with_threads(int count) { return runtime({.device = device::cpu, .cpu_threads = count}); }

TEST(cpu_threads, run_each_item_once_at_any_size) {
  for (const int threads : {1, 3, 16}) {
    const runtime rt = with_threads(threads);
    on_threads(3, [&](int seed) {
      for (const index_t size : {1, 2, 15, 17, 4097, 131'073, 300'001}) {
        const buffer<int> x(rt, size + seed);
        for (int step = 0; step < 12; ++step) {
          for_each(x.size(), [](index_t i, int* values, int now) { values[i] += values[i] == now ? 1 : 100; }, x, step);
          if (step % 5 == 4) std::this_thread::sleep_for(300us);
        }
        EXPECT_TRUE(x.to_vector() == std::vector<int>(static_cast<std::size_t>(x.size()), 12))
            << threads << " " << size;
      }
    });
  }
}

TEST(cpu_threads, are_as_many_as_asked_for) {
  const runtime rt = with_threads(5);
  const buffer<std::thread::id> ids(rt, 40);
  std::latch all_are_in(5);
  for_each(5, [&](index_t /*i*/) { all_are_in.arrive_and_wait(); }, also(ids));
  for_each(ids.size(), [](index_t i, std::thread::id* seen) { seen[i] = std::this_thread::get_id(); }, ids);
  const std::vector<std::thread::id> seen = ids.to_vector();
  EXPECT_LE(std::set(seen.begin(), seen.end()).size(), 5);
  EXPECT_TRUE(throws([] { with_threads(-1); }, {"cpu_threads is -1"}));
  EXPECT_TRUE(throws([] { with_threads(1025); }, {"cpu_threads is 1025"}));
}

TEST(cpu_threads, share_a_kernel_that_was_light_until_now) {
  const runtime rt = with_threads(4);
  const buffer<std::thread::id> ids(rt, 64);
  const auto note = [](index_t i, std::thread::id* seen, std::chrono::milliseconds nap) {
    std::this_thread::sleep_for(nap);
    seen[i] = std::this_thread::get_id();
  };
  for (int step = 0; step < 100; ++step) for_each(ids.size(), note, ids, 0ms);
  ids.wait();
  std::this_thread::sleep_for(20ms);
  for_each(ids.size(), note, ids, 5ms);
  const std::vector<std::thread::id> seen = ids.to_vector();
  EXPECT_GT(std::set(seen.begin(), seen.end()).size(), 1);
}

TEST(cpu_threads, start_a_task_beside_one_that_blocks) {
  const runtime rt = with_threads(2);
  const token first(rt);
  const token second(rt);
  for (int round = 0; round < 200; ++round) {
    std::latch has_begun(1);
    std::latch both(2);
    for_each(
        1,
        [&](index_t /*i*/) {
          has_begun.count_down();
          both.arrive_and_wait();
        },
        first);
    has_begun.wait();
    std::this_thread::sleep_for(round * 2us);
    for_each(1, [&](index_t /*i*/) { both.arrive_and_wait(); }, second);
    rt.wait();
    EXPECT_TRUE(both.try_wait());
  }
}

}  // namespace
}  // namespace sluice::test
