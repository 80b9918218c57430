// Steps that end in a wait: their graphs, the tasks that are held for them, and who dispatches them.
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "api/start.hpp"
#include "support/harness.hpp"
#include "support/kernels.hpp"
#include "support/wrapped_backend.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

/// On a loaded machine, any one try may miss. This tries for a generous time.
bool comes_true(const std::function<bool()>& attempt) {
  for (const auto limit = std::chrono::steady_clock::now() + 60s; std::chrono::steady_clock::now() < limit;) {
    if (attempt()) return true;
  }
  return false;
}

BACKEND_TEST(round_trip, is_one_launch_however_the_thread_waits) {
  const runtime own = make_runtime(on, {.shuffle = 1});  // With a seed, times do not count
  const buffer<int> x(own, 10);
  const auto waits = std::to_array<std::function<void()>>({
      [&] { static_cast<void>(x.to_vector()); },
      [&] { x.wait(); },
      [&] { own.wait(); },
  });
  int total = 0;
  for (const auto& wait : waits) {
    EXPECT_TRUE(comes_true([&] {
      const runtime_stats before = own.stats();
      for (int k = 0; k < 2; ++k) add(x, 1);
      wait();
      total += 2;
      const runtime_stats after = own.stats();
      return after.launches == before.launches + 1 && after.replays == before.replays + 1;
    }));
  }
  EXPECT_EQ(x.to_vector()[0], total);
}

BACKEND_TEST(round_trip, starts_although_its_thread_never_waits_again) {
  for (const std::optional<std::uint32_t> seed : {std::optional(1U), std::optional<std::uint32_t>()}) {
    const runtime own = make_runtime(on, {.shuffle = seed});
    const buffer<int> x(own, 10);
    std::thread([&] {
      for (int step = 1; step <= 40; ++step) {
        for (int k = 0; k < 3; ++k) add(x, 1);
        EXPECT_EQ(x.to_vector()[0], 3 * step);
      }
      add(x, 1);
    }).join();
    // This asks nothing of the dispatcher.
    EXPECT_TRUE(comes_true([&] { return std::this_thread::yield(), detail::is_ready({}, detail::region_of(x)); }));
    EXPECT_EQ(x.to_vector()[0], 121);
  }
}

bool takes_interrupts() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return sigismember(&blocked, SIGINT) == 0;
}

/// Counts the launches that are made on the thread that made it. No signal handler may interrupt one: it might exit.
class launch_watcher final : public wrapped_backend {
 public:
  launch_watcher(target on, std::atomic<int>& launches) : wrapped_backend(make_backend(on, 8)), launches_(launches) {}

  void run(lane_index lane, std::span<detail::task* const> tasks) override {
    if (std::this_thread::get_id() == own_) ++launches_;
    EXPECT_FALSE(takes_interrupts());
    wrapped_backend::run(lane, tasks);
  }

 private:
  std::atomic<int>& launches_;
  std::thread::id own_ = std::this_thread::get_id();
};

BACKEND_TEST(round_trip, is_dispatched_by_its_own_thread_while_the_dispatcher_sleeps) {
  std::atomic<int> own_launches = 0;
  const runtime own = detail::start_runtime(std::make_unique<launch_watcher>(on, own_launches), {.replay = false});
  const buffer<int> x(own, 10);
  int steps = 0;
  EXPECT_TRUE(comes_true([&] {
    std::this_thread::sleep_for(2ms);
    add(x, 1);
    EXPECT_EQ(x.to_vector()[0], ++steps);
    return own_launches > 0;
  }));
  EXPECT_TRUE(takes_interrupts());
}

BACKEND_TEST(round_trip, is_not_dispatched_by_a_thread_that_may_starve) {
  std::atomic<int> own_launches = 0;
  std::thread([&] {
    const runtime own = detail::start_runtime(std::make_unique<launch_watcher>(on, own_launches), {.replay = false});
    const buffer<int> x(own, 10);
    static_cast<void>(own.stats());  // The dispatcher's thread has started
    const int usual = getpriority(PRIO_PROCESS, 0);
    if (setpriority(PRIO_PROCESS, 0, usual + 1) != 0 || getpriority(PRIO_PROCESS, 0) == usual)
      GTEST_SKIP() << "the priority cannot be lowered";
    own_launches = 0;
    for (int step = 1; step <= 50; ++step) {
      std::this_thread::sleep_for(2ms);
      add(x, 1);
      EXPECT_EQ(x.to_vector()[0], step);
    }
    EXPECT_EQ(own_launches, 0);
  }).join();
}

BACKEND_TEST(round_trip, leaves_host_tasks_and_other_threads_their_due) {
  on_threads(3, [&](int thread) {
    const buffer<int> x(rt, 10);
    const std::thread::id submitter = std::this_thread::get_id();
    for (int step = 1; step <= 100; ++step) {
      std::this_thread::sleep_for(std::chrono::microseconds(100 * thread + 10 * step));
      add(x, 1);
      if (step % 3 == 0) on_host([submitter] { EXPECT_NE(std::this_thread::get_id(), submitter); }, also(x));
      if (step % 7 == 0) rt.wait();
      ASSERT_EQ(x.to_vector()[0], step);
    }
  });
}

}  // namespace
}  // namespace sluice::test
