#include "jobs.hpp"

#include <algorithm>
#include <atomic>
#include <barrier>
#include <thread>

namespace bench {

void run_jobs(benchmark::State& state, int threads, int batch, const job& one) {
  std::barrier line(threads + 1);
  int jobs_each = 1;
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> pool;
  pool.reserve(static_cast<std::size_t>(threads));
  for (int thread = 0; thread < threads; ++thread) {
    pool.emplace_back([&, thread] {
      std::vector<float> host(job_items, static_cast<float>(thread));
      int expected = thread;
      for (;;) {
        line.arrive_and_wait();
        if (jobs_each == 0) break;
        for (int k = 0; k < jobs_each; ++k) one(thread, host);
        expected += job_kernels * jobs_each;
        line.arrive_and_wait();
      }
      if (std::count(host.begin(), host.end(), static_cast<float>(expected)) != job_items) ++wrong;
    });
  }
  const auto run_batch = [&] {
    line.arrive_and_wait();
    line.arrive_and_wait();
  };
  run_batch();
  jobs_each = batch / threads;
  while (state.KeepRunningBatch(std::int64_t{jobs_each} * threads)) run_batch();
  jobs_each = 0;
  line.arrive_and_wait();
  pool.clear();
  state.SetItemsProcessed(state.iterations());
  require(wrong == 0, "a job's result");
}

namespace {

struct add_one {
  SLUICE_FN void operator()(index_t i, view<float> x) const { x[i] += 1; }
};

void with_buffer(int /*thread*/, std::vector<float>& host) {
  const sluice::buffer<float> x(host);
  for (int k = 0; k < job_kernels; ++k) sluice::for_each(x.size(), add_one{}, x);
  host = x.to_vector();
}

void with_borrow(int /*thread*/, std::vector<float>& host) {
  const auto x = sluice::borrow(host);
  for (int k = 0; k < job_kernels; ++k) sluice::for_each(x.size(), add_one{}, x);
  x.wait();
}

const registrar sluice_jobs([] {
  for (const int threads : job_threads) {
    for (const auto& [variant, one] : {std::pair{"sluice", &with_buffer}, std::pair{"sluice_borrow", &with_borrow}}) {
      add("jobs/" + std::to_string(threads) + "/" + variant, needs::nothing,
          [threads, run = one](benchmark::State& state) {
            const sluice::runtime_stats before = sluice::default_runtime().stats();
            run_jobs(state, threads, threads > 1 ? 64'000 : 8000, run);
            const sluice::runtime_stats after = sluice::default_runtime().stats();
            state.counters["tasks_per_launch"] =
                static_cast<double>(after.tasks - before.tasks) / static_cast<double>(after.launches - before.launches);
          })
          ->UseRealTime();
    }
  }
});

}  // namespace
}  // namespace bench
