// Heat conduction in a square of two materials: the standard problem of TeaLeaf, by the UK Mini-App Consortium.
#pragma once

#include <functional>
#include <sluice/runtime.hpp>

#include "common/field.hpp"

namespace heat {

using sluice::index_t;

inline constexpr double side_length = 10;
inline constexpr double time_step = 0.004;

struct problem {
  index_t cells = 256;  ///< Along a side
  index_t steps = 10;
};

struct solution {
  example::field temperature;  ///< Of each cell
  double temperature_sum = 0;  ///< Weighted by mass
  index_t iterations = 0;
  double seconds = 0;  ///< For the steps
};

/// It is called after each step, in order, on another thread.
using observer = std::function<void(index_t step, index_t iterations)>;

[[nodiscard]] solution solve(const sluice::runtime& rt, const problem& given, const observer& show);

}  // namespace heat
