// How the programs check themselves.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <sluice/config.hpp>
#include <sluice/error.hpp>
#include <sluice/runtime.hpp>
#include <sluice/view.hpp>
#include <string_view>
#include <vector>

#define EXPECT(...) released::expect((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

namespace released {

using sluice::index_t, sluice::view;
using ints = std::vector<int>;
using indices = std::vector<index_t>;

inline constexpr int skipped = 77;

inline void expect(bool holds, const char* text, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: not true: %s\n", file, line, text);
  std::_Exit(1);
}

inline bool near(double a, double b) { return a - b < 1e-4 && b - a < 1e-4; }

/// Whether the wait meets a failed task.
template <class Data>
bool has_failed(const Data& data) {
  try {
    data.wait();
  } catch (const sluice::error&) {
    return true;
  }
  return false;
}

inline bool wants_gpu() {
  const char* name = std::getenv("SLUICE_DEVICE");
  return name != nullptr && std::string_view(name).starts_with("cuda");
}

/// Says so if `SLUICE_DEVICE` names a GPU and there is none.
inline bool lacks_gpu() {
  if (!wants_gpu() || sluice::device::cuda_count() > 0) return false;
  std::puts("skipped: it needs a GPU");
  return true;
}

}  // namespace released
