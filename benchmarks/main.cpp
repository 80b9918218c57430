#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <stdexcept>

#include "bench.hpp"

namespace bench {

namespace {

bool has_failed = false;

/// After the usual lines, sets each variant's median time against Sluice's in the same case.
class ratio_reporter : public benchmark::ConsoleReporter {
 public:
  ratio_reporter() : ConsoleReporter(OO_None) {}

  void ReportRuns(const std::vector<Run>& runs) override {
    ConsoleReporter::ReportRuns(runs);
    for (const Run& run : runs) {
      if (run.real_accumulated_time <= 0 || (run.run_type == Run::RT_Aggregate && run.aggregate_name != "median"))
        continue;
      const std::string& name = run.run_name.function_name;
      const std::size_t split = name.rfind('/');
      seconds_[name.substr(0, split)][name.substr(split + 1)] =
          run.GetAdjustedRealTime() / benchmark::GetTimeUnitMultiplier(run.time_unit);
    }
  }

  void Finalize() override {
    std::printf("\n%-24s %12s   %s\n", "Case", "Sluice, us", "Time of other variants, with Sluice's as 1");
    for (const auto& [name, variants] : seconds_) {
      const auto ours = variants.find("sluice");
      if (ours == variants.end()) continue;
      std::printf("%-24s %12.3f  ", name.c_str(), ours->second * 1e6);
      for (const auto& [variant, time] : variants) {
        if (variant != "sluice") std::printf(" %s %.3f", variant.c_str(), time / ours->second);
      }
      std::puts("");
    }
  }

 private:
  std::map<std::string, std::map<std::string, double>> seconds_;
};

}  // namespace

benchmark::internal::Benchmark* add(const std::string& name, needs what, std::function<void(benchmark::State&)> body) {
  const auto guarded = [what, run = std::move(body)](benchmark::State& state) {
    if (what == needs::gpu && !sluice::default_runtime().device().is_cuda()) {
      state.SkipWithError("skipped: it needs a GPU");
      return;
    }
    try {
      run(state);
    } catch (const std::exception& failure) {
      state.SkipWithError(failure.what());
      has_failed = true;
    }
  };
  return benchmark::RegisterBenchmark(name.c_str(), guarded)->Unit(benchmark::kMicrosecond);
}

void time_calls(benchmark::State& state, const std::function<void()>& call, const std::function<void()>& wait) {
  const auto run_batch = [&] {
    for (int k = 0; k < calls_per_batch; ++k) call();
    wait();
  };
  run_batch();
  while (state.KeepRunningBatch(calls_per_batch)) run_batch();
}

double resident_mib() {
  double size = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE)) / (1 << 20);
}

void require(bool is_right, const char* what) {
  if (!is_right) throw std::runtime_error(std::string("WRONG: ") + what);
}

}  // namespace bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  bench::ratio_reporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::Shutdown();
  return bench::has_failed ? 1 : 0;
}
