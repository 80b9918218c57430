// Devices, runtimes, their options and their failures.
#include <chrono>
#include <future>
#include <sluice/sluice.hpp>
#include <type_traits>

#include "parts.hpp"

namespace released {
namespace {

static_assert(std::is_same_v<index_t, std::int64_t>);
static_assert(std::is_base_of_v<std::runtime_error, sluice::error>);

void devices() {
  using sluice::device;
  EXPECT(device::cuda() == device::cuda(0) && device::cuda(1) != device::cuda(0));
  EXPECT(device::cuda(3).is_cuda() && device::cuda(3).ordinal() == 3);
  EXPECT(!device::cpu.is_cuda() && device::cpu != device::automatic);
  EXPECT(sluice::runtime().device() == sluice::default_runtime().device());
  EXPECT(sluice::runtime({.device = device::cpu}).device() == device::cpu);
  if (wants_gpu()) EXPECT(sluice::runtime({.device = device::cuda()}).device() == device::cuda(0));
}

void print_stats(const sluice::runtime_stats& s) {
  for (const index_t count : {s.tasks, s.pending_tasks, s.launches, s.coalesced_tasks, s.replays, s.replayed_tasks,
                              s.graphs_built, s.cached_graphs, s.host_driven_loops, s.fft_plans, s.lane_waits,
                              s.streams, s.events, s.host_threads, s.live_bytes, s.reserved_bytes, s.pinned_bytes}) {
    std::printf("%lld ", static_cast<long long>(count));
  }
  std::puts("");
}

void plain_loop(const sluice::runtime_options& options) {
  const sluice::runtime first(options);
  sluice::runtime rt = sluice::default_runtime();
  rt = first;
  sluice::buffer<int> now(rt, 2);
  sluice::buffer<int> next(first, 2);
  for (int step = 0; step < 301; ++step) {
    sluice::for_each(
        2, [] SLUICE_FN(index_t i, const int* from, int* to, int by) { to[i] = from[i] + by; }, now, next, step);
    std::swap(now, next);
  }
  bool has_run = false;
  sluice::on_host([&has_run](const int*) { has_run = true; }, now);
  rt.wait();
  EXPECT(has_run);
  rt.trim();
  EXPECT(now.to_vector() == ints{45150, 45150});
  print_stats(rt.stats());
}

void failures() {
  EXPECT(sluice::error("own words").what() == std::string_view("own words"));
  const sluice::runtime rt;
  const auto fail = [](int*) { throw std::runtime_error("on purpose"); };
  const sluice::buffer<int> x(rt, 1);
  sluice::on_host(fail, x);
  EXPECT(has_failed(x));
  sluice::fill(x, 4);
  EXPECT(x.to_vector() == ints{4});

  const auto told = std::make_shared<std::promise<void>>();
  const std::future<void> heard = told->get_future();
  rt.on_error([told](const sluice::error&) { told->set_value(); });
  sluice::on_host(fail, sluice::buffer<int>(rt, 1));
  EXPECT(heard.wait_for(std::chrono::seconds(60)) == std::future_status::ready);
}

}  // namespace

void check_runtimes() {
  devices();
  plain_loop({});
  plain_loop({.device = sluice::device::automatic,
              .lanes = 2,
              .memory_limit = 64 << 20,
              .pending_limit = 100,
              .replay = false,
              .fft_plans = 1,
              .report = false,
              .trace = "",
              .check = false,
              .shuffle = 7});
  failures();
}

}  // namespace released
