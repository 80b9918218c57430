// What all benchmarks share. They are named group/case/variant; the variant `sluice` is ours.
#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <functional>
#include <sluice/sluice.hpp>
#include <string>

namespace bench {

using sluice::index_t;
using sluice::view;

enum class needs : std::uint8_t { nothing, gpu };

/// Registers a benchmark. An exception fails it and the program.
benchmark::internal::Benchmark* add(const std::string& name, needs what, std::function<void(benchmark::State&)> body);

inline constexpr int calls_per_batch = 20;

/// An iteration is one call. Calls are queued in batches and then awaited, after one batch to warm up.
void time_calls(benchmark::State& state, const std::function<void()>& call, const std::function<void()>& wait);

double resident_mib();

/// Throws unless the answer is right.
void require(bool is_right, const char* what);

/// Runs a function before `main`, to register benchmarks.
struct registrar {
  explicit registrar(void (*add_all)()) noexcept { add_all(); }
};

template <std::invocable Work>
double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace bench
