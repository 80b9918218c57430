// One suite for every back end.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <memory>
#include <sluice/sluice.hpp>
#include <string>

namespace sluice::detail {
class backend;
}

namespace sluice::test {

enum class target : std::uint8_t {
  cpu,
  staged,  ///< The CPU, posing as a device with its own memory, so that staging is tested without a GPU
  cuda,
  cuda_slow,  ///< The GPU, with a spinning kernel for a gate, so that work is really in flight
};

std::unique_ptr<detail::backend> make_backend(target on, int lanes);
runtime make_runtime(target on, runtime_options options = {});

/// After the body its runtime must be clean: no failure that nobody saw, and no byte live.
bool register_test(const char* suite, const char* name, const char* file, int line,
                   std::initializer_list<target> targets, void (*body)(target on, const runtime& rt));

/// Passes if `call` throws a `sluice::error` whose text has all the `parts`.
testing::AssertionResult throws(const std::function<void()>& call, std::initializer_list<std::string> parts);

/// "file:line", as errors name a line of the calling file.
inline std::string line(int number, const char* file = __builtin_FILE()) {
  return std::string(file) + ":" + std::to_string(number);
}

/// Collects what reaches a runtime's handler.
class error_log {
 public:
  explicit error_log(const runtime& rt);
  [[nodiscard]] std::vector<std::string> texts() const;

 private:
  struct state;
  std::shared_ptr<state> state_;
};

/// Runs `body(0)` to `body(count - 1)`, each on its own thread.
void on_threads(int count, const std::function<void(int)>& body);

/// False if SLUICE_TEST_NO_GRAPHS is set, for tools that cannot follow a loop in a graph.
bool uses_graphs();

/// The number in an environment variable, or else `usual`.
unsigned setting(const char* name, unsigned usual);

/// How many seeded programs to run: `usual`, or what SLUICE_TEST_PROGRAMS says.
unsigned random_programs(unsigned usual);

std::vector<int> iota(index_t count, int first = 0);

}  // namespace sluice::test

// The body is a free function, since nvcc allows no SLUICE_FN lambda in a fixture's private one.
#define SLUICE_TEST_ON(suite, name, ...)                                                                \
  void suite##_##name(::sluice::test::target on, const ::sluice::runtime& rt);                          \
  [[maybe_unused]] const bool suite##_##name##_is_registered =                                          \
      ::sluice::test::register_test(#suite, #name, __FILE__, __LINE__, {__VA_ARGS__}, &suite##_##name); \
  void suite##_##name([[maybe_unused]] ::sluice::test::target on, [[maybe_unused]] const ::sluice::runtime& rt)

#define BACKEND_TEST(suite, name) SLUICE_TEST_ON(suite, name, target::cpu, target::staged, target::cuda)
#define GATED_TEST(suite, name) \
  SLUICE_TEST_ON(suite, name, target::cpu, target::staged, target::cuda, target::cuda_slow)
#define GPU_TEST(suite, name) SLUICE_TEST_ON(suite, name, target::cuda)
