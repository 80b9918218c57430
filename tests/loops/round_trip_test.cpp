// Steps that end in a wait: their graphs, the tasks that are held for them, and who dispatches them.
#include <pthread.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "api/start.hpp"
#include "base/threads.hpp"
#include "process/modules.hpp"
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

/// The launches that this thread makes itself in round trips that find the dispatcher asleep, once `prepare` has run.
int own_launches_after(target on, const std::function<void()>& prepare) {
  std::atomic<int> own_launches = 0;
  const runtime own = detail::start_runtime(std::make_unique<launch_watcher>(on, own_launches), {.replay = false});
  const buffer<int> x(own, 10);
  static_cast<void>(own.stats());  // The dispatcher's thread has started
  prepare();
  own_launches = 0;
  for (int step = 1; step <= 50; ++step) {
    std::this_thread::sleep_for(2ms);
    add(x, 1);
    EXPECT_EQ(x.to_vector()[0], step);
  }
  return own_launches;
}

BACKEND_TEST(round_trip, is_not_dispatched_by_a_thread_that_may_starve) {
  std::thread([&] {
    const int usual = getpriority(PRIO_PROCESS, 0);
    const int launches = own_launches_after(on, [&] { setpriority(PRIO_PROCESS, 0, usual + 1); });
    if (getpriority(PRIO_PROCESS, 0) == usual) GTEST_SKIP() << "the priority cannot be lowered";
    EXPECT_EQ(launches, 0);
  }).join();
}

void run_on_thread(std::size_t stack_bytes, std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, stack_bytes), 0);
  const auto call = [](void* given) -> void* { return (*static_cast<std::function<void()>*>(given))(), nullptr; };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, call, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

BACKEND_TEST(round_trip, is_not_dispatched_on_a_small_stack) {
  // glibc may reuse a stack of up to four times the size.
  run_on_thread(std::size_t{384} * 1024, [&] { EXPECT_EQ(own_launches_after(on, [] {}), 0); });
}

TEST(round_trip, counts_on_none_of_a_fibers_stack) {
  static index_t left = -1;
  std::vector<std::byte> stack(std::size_t{4} << 20U);
  ucontext_t caller{};
  ucontext_t fiber{};
  ASSERT_EQ(getcontext(&fiber), 0);
  fiber.uc_stack = {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
  fiber.uc_link = &caller;
  makecontext(&fiber, +[] { left = detail::stack_left(); }, 0);
  ASSERT_EQ(swapcontext(&caller, &fiber), 0);
  EXPECT_EQ(left, 0);
  EXPECT_GT(detail::stack_left(), 0);
}

// A search for a kernel asks every copy of the CUDA runtime, and a refusal replaces that copy's last error.
GPU_TEST(round_trip, is_not_dispatched_by_a_thread_with_an_unread_error_in_another_module) {
  constexpr auto fails = [](auto...) { return 1; };
  const void* in_another_module = stdout;
  const int launches = own_launches_after(on, [&] {
    detail::add_module(in_another_module, {.count_devices = nullptr,
                                           .get_kernel = fails,
                                           .take_error = fails,
                                           .peek_error = fails,
                                           .get_function = fails});
  });
  detail::remove_module(in_another_module, true, [](detail::address_range /*code*/, bool /*is_kept*/) {});
  EXPECT_EQ(launches, 0);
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
