// Programs whose point is how the process starts or ends.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <sluice/loop.hpp>
#include <string>
#include <thread>

#include "support/kernels.hpp"
#include "support/scenario.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

void submit_slow_work(const buffer<int>& x) {
  on_host([] { std::this_thread::sleep_for(50ms); }, also(x));
  for (int i = 0; i < 1000; ++i) add(x, 1);
  on_host([](const int* values) { std::printf("reached %d\n", values[0]); }, x);
}

// Made before CUDA starts, and so destroyed after Sluice's exit hook.
struct {
  std::unique_ptr<runtime> rt;
  buffer<int> x;
  std::vector<int> memory = std::vector<int>(10);
  borrowed<int> lent;
} early;

void returns_with_work_in_flight() {
  early.rt = std::make_unique<runtime>();
  early.x = buffer<int>(*early.rt, 1000);
  early.lent = borrow(*early.rt, early.memory);
  add(early.lent, 1);
  early.lent.wait();
  submit_slow_work(early.x);
}

void exits_from_another_thread() {
  submit_slow_work(buffer<int>(1000));
  std::thread([] { std::exit(0); }).join();
}

void exits_from_a_task() {
  const buffer<int> x(1000);
  submit_slow_work(x);
  on_host([] { std::exit(0); }, also(x));
  add(x, 1);
  std::this_thread::sleep_for(60s);
}

void uses_statics() {
  static const struct user {
    buffer<int> x = buffer<int>(10);
    ~user() {
      add(x, 1000);
      std::printf("reached %d\n", x.to_vector()[0]);
    }
  } late;
}

struct count_up {
  SLUICE_FN void operator()(index_t i, view<int> x) const { x[i] += 1; }
};

// It needs each of Sluice's files of kernels.
int count_to_a_thousand() {
  const buffer<int> x(10);
  const buffer<int> y(10);
  fill(y, 899);
  copy(y, x);
  repeat_until(scalar<bool>(), 100, [&] { for_each(x.size(), count_up{}, x); });
  copy(x, y);
  iterate(1, stage(x.size(), count_up{}, y), swap_stage(x, y));
  return x.to_vector()[0];
}

const int counted_before_main = starts_early() ? count_to_a_thousand() : 0;
void works_before_main() { std::printf("reached %d\n", counted_before_main); }

void leaves_a_failure_unseen() {
  static auto* const leaked = new buffer<int>(10);
  on_host([](int*) { throw std::runtime_error("no luck"); }, *leaked);
}

void forks() {
  std::optional x = buffer<int>(1000);
  add(*x, 1000);
  if (const pid_t child = fork(); child != 0) {
    int status = 1;
    waitpid(child, &status, 0);
    std::printf("reached %d\n", status == 0 ? x->to_vector()[0] : -1);
    return;
  }
  try {
    add(*x, 1);
  } catch (const error& refusal) {
    x.reset();
    std::exit(std::string(refusal.what()).find("fork") == std::string::npos ? 1 : 0);
  }
  std::exit(1);
}

void idles() {
  const auto cpu_seconds = [] { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; };
  const buffer<int> x(1000);
  submit_slow_work(x);
  default_runtime().wait();
  std::this_thread::sleep_for(50ms);
  const double before = cpu_seconds();
  std::this_thread::sleep_for(500ms);
  if (cpu_seconds() - before > 0.01) std::exit(1);
}

void names_its_device() { std::printf("on %s\n", default_runtime().device().is_cuda() ? "cuda" : "cpu"); }

#ifdef __CUDACC__

void resets_the_device() {
  const runtime rt;
  const buffer<int> x(rt, 1'000'000);
  std::vector<int> memory(10);
  const auto lent = borrow(rt, memory);
  add(lent, 1);
  lent.wait();
  submit_slow_work(x);
  rt.wait();
  static const scalar<int> late(1);
  late.wait();
  if (cudaDeviceReset() != cudaSuccess) std::exit(1);
}

__global__ void trap_now() { __trap(); }

void traps_while_threads_wait() {
  const buffer<int> x(10);
  std::atomic<int> waiting = 0;
  std::atomic<int> told = 0;
  on_host(
      [&] {
        while (waiting < 2000) std::this_thread::sleep_for(1ms);
      },
      also(x));
  launch({1, 1}, trap_now, also(x));
  std::vector<std::jthread> threads;
  while (threads.size() < 2000) {
    threads.emplace_back([&] {
      try {
        ++waiting;
        (void)x.to_vector();
      } catch (const error&) {
        ++told;
      }
    });
  }
  threads.clear();
  std::printf("reached %d\n", told.load());
}

#endif

}  // namespace
}  // namespace sluice::test

int main(int argc, char** argv) {
  using namespace sluice::test;
  return run_scenario(argc, argv,
                      {
                          {"return", returns_with_work_in_flight},
                          {"exit", exits_from_another_thread},
                          {"exit_in_task", exits_from_a_task},
                          {"statics", uses_statics},
                          {"before_main", works_before_main},
                          {"unseen", leaves_a_failure_unseen},
                          {"fork", forks},
                          {"idle", idles},
                          {"device", names_its_device},
#ifdef __CUDACC__
                          {"reset", resets_the_device},
                          {"trap", traps_while_threads_wait},
#endif
                      });
}
