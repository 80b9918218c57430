// Tasks for a `plan_checker`.
#pragma once

#include <random>

#include "support/plan_checker.hpp"

namespace sluice::detail::schedule::test {

inline touch reads(int memory, byte_range bytes = {.begin = 0, .end = 100}) {
  return {.memory = memory, .bytes = bytes, .kind = hazard::read};
}
inline touch writes(int memory, byte_range bytes = {.begin = 0, .end = 100}) {
  return {.memory = memory, .bytes = bytes, .kind = hazard::write};
}

inline int below(std::minstd_rand& random, int limit) {
  return static_cast<int>(random() / 16 % static_cast<unsigned>(limit));
}

inline void submit_at_random(plan_checker& world, std::minstd_rand& random) {
  const auto pick = [&](int limit) { return below(random, limit); };
  const int kind = pick(10);
  const executor where = kind == 0 ? executor::host : (kind == 1 ? executor::stream : executor::device);
  std::vector<touch> touches;
  for (int n = pick(4); n > 0; --n) {
    const int begin = pick(12);
    touches.push_back({.memory = pick(4),
                       .bytes = {.begin = begin, .end = begin + pick(6)},
                       .kind = static_cast<hazard>(pick(where == executor::host ? 3 : 2))});
  }
  world.submit(touches, {.code = static_cast<std::uintptr_t>(kind),
                         .work = pick(100),
                         .source = static_cast<std::uint32_t>(pick(3)),
                         .where = where,
                         .shareable = kind > 6});
}

}  // namespace sluice::detail::schedule::test
