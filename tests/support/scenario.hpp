#pragma once

#include <cstdio>
#include <map>
#include <sluice/sluice.hpp>
#include <string>

namespace sluice::test {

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
