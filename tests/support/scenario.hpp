#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <sluice/sluice.hpp>
#include <string>
#include <string_view>

namespace sluice::test {

/// Whether static initialisers are to use Sluice. They cannot skip a scenario that lacks its GPU.
inline bool starts_early() {
  // NOLINTBEGIN(concurrency-mt-unsafe): nothing sets them
  const char* chosen = std::getenv("SLUICE_DEVICE");
  if (std::getenv("STARTS_EARLY") == nullptr || chosen == nullptr) return false;
  // NOLINTEND(concurrency-mt-unsafe)
  return std::string_view(chosen) == "cpu" || device::cuda_count() != 0;
}

/// The body of a `main`. The first argument names a scenario; a second says that it needs a GPU.
inline int run_scenario(int argc, char** argv, const std::map<std::string, void (*)()>& scenarios) try {
  constexpr int skipped = 77;
  if (argc > 2 && device::cuda_count() == 0) {
    std::puts("skipped: there is no GPU");
    return skipped;
  }
  scenarios.at(argc > 1 ? argv[1] : "")();
  return 0;
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 1;
}

}  // namespace sluice::test
