// Programs whose point is what else the process does: its signals, its limits and its other runtimes.
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <functional>
#include <future>
#include <random>
#include <thread>

#include "support/kernels.hpp"
#include "support/scenario.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

void waits_for_signals() {
  const buffer<int> x(std::vector<int>(3'000'000));
  add(x, 1);
  on_host([](int*) {}, x);
  x.wait();
  for (const int wanted : {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGALRM, SIGRTMIN}) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, wanted);
    pthread_sigmask(SIG_BLOCK, &only, nullptr);
    kill(getpid(), wanted);
    std::this_thread::sleep_for(20ms);
    int got = 0;
    if (sigwait(&only, &got) != 0 || got != wanted) return;
  }
  std::puts("got them all");
}

void cap_address_space(index_t more_bytes) {
  index_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = static_cast<rlim_t>(pages * sysconf(_SC_PAGESIZE) + more_bytes);
  setrlimit(RLIMIT_AS, &limit);
}

/// Submits until it is refused. All that was accepted must run, and the runtime must work afterwards.
/// On a GPU each task comes with a copy, and `tasks_before` decides which of the two finds the memory gone.
void runs_out_of_host_memory(bool takes_the_rest, int tasks_before = 0) {
  const runtime rt({.pending_limit = 1'000'000'000});
  const buffer<int> earlier(rt, 1);  // The tasks' records are kept, and may leave no room for a first slab
  std::vector<int> memory(1 << 20);
  index_t accepted = 0;
  std::promise<void> opened;
  std::vector<std::unique_ptr<char[]>> taken;
  taken.reserve(1 << 20);
  {
    const auto x = borrow(rt, memory);
    for (int k = 0; k <= tasks_before; ++k) add(x, 0);
    on_host([gate = opened.get_future()] { gate.wait(); }, also(x));
    cap_address_space(200 << 20);
    try {
      for (;; ++accepted) {
        add(x.slice(accepted % x.size(), 1), 1);
        if (!takes_the_rest || accepted != 20'000) continue;
        while (char* more = new (std::nothrow) char[4000]) taken.emplace_back(more);
      }
    } catch (const error& refusal) {
      std::puts(refusal.what());
    }
    opened.set_value();
  }
  taken.clear();
  rt.wait();
  index_t total = 0;
  for (const int each : memory) total += each;
  const buffer<int> later(rt, 1);
  for (int i = 0; i < 1000; ++i) add(later, 1);
  std::printf("%s, then %d\n", total == accepted && accepted > 1000 ? "all ran" : "some were lost",
              later.to_vector()[0]);
}

/// The submitter runs far ahead of the dispatcher, whose work for each task takes far more memory. Each task reads
/// ten of `pick(data)`, where `data` has buffers of these `sizes`.
void runs_out_ahead_of_the_dispatcher(const std::vector<index_t>& sizes,
                                      const std::function<buffer<int>(std::span<const buffer<int>>)>& pick) {
  const runtime rt({.pending_limit = 1'000'000'000});
  std::promise<void> opened;
  const token held(rt);
  on_host([gate = opened.get_future()] { gate.wait(); }, also(held));
  std::vector<buffer<int>> data;
  for (const index_t size : sizes) on_host([] {}, also(reads(held)), also(data.emplace_back(rt, size)));
  const auto any = [&] { return also(reads(pick(data))); };
  std::atomic<index_t> ran = 0;
  index_t accepted = 0;
  cap_address_space(100 << 20);
  try {
    for (;; ++accepted)
      on_host([&ran] { ++ran; }, any(), any(), any(), any(), any(), any(), any(), any(), any(), any());
  } catch (const std::exception& refusal) {
    std::puts(refusal.what());
  }
  opened.set_value();
  rt.wait();
  std::puts(ran == accepted && accepted > 100 ? "all ran" : "some were lost");
}

void runs_out_with_scattered_slices(unsigned longest) {
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): tests repeat
  runs_out_ahead_of_the_dispatcher(
      {1 << 24}, [&](auto data) { return data.front().slice(random() % (1 << 23), 1 + random() % longest); });
}

void runs_out_with_many_edges() {
  std::size_t next = 0;
  runs_out_ahead_of_the_dispatcher(std::vector<index_t>(10, 1), [&](auto data) { return data[next++ % data.size()]; });
}

void exits_while_a_thread_submits() {
  static const runtime first;
  static const buffer<int> x(runtime({.device = device::cpu}), 1);
  static const std::jthread feeder([](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      on_host([] { fill(x, 1); }, also(token(first)));
      std::this_thread::sleep_for(10us);
    }
    first.wait();
  });
  std::this_thread::sleep_for(100ms);
  std::puts("reached the end");
}

// NOLINTNEXTLINE(misc-no-recursion): through tasks
void pass_on(const std::vector<runtime>& ring, int left) {
  std::this_thread::sleep_for(10ms);
  if (left == 0) return void(std::puts("reached the end"));
  const runtime next = left == 1 ? runtime() : ring[static_cast<std::size_t>(left) % ring.size()];
  const buffer<int> x(next, 10);
  add(x, 1);
  on_host([ring, left](const int* values) { pass_on(ring, left - values[0]); }, x);
}

void exits_with_work_across_runtimes() { pass_on({runtime(), runtime({.device = device::cpu}), runtime()}, 12); }

}  // namespace
}  // namespace sluice::test

int main(int argc, char** argv) {
  using namespace sluice::test;
  return run_scenario(argc, argv,
                      {{"signals", waits_for_signals},
                       {"tasks_fill_memory", [] { runs_out_of_host_memory(false); }},
                       {"tasks_fill_memory_later", [] { runs_out_of_host_memory(false, 1); }},
                       {"program_fills_memory", [] { runs_out_of_host_memory(true); }},
                       {"slices_fill_memory", [] { runs_out_with_scattered_slices(1000); }},
                       {"long_slices_fill_memory", [] { runs_out_with_scattered_slices(3'000'000); }},
                       {"edges_fill_memory", runs_out_with_many_edges},
                       {"exit_while_fed", exits_while_a_thread_submits},
                       {"exit_across_runtimes", exits_with_work_across_runtimes}});
}
