#pragma once

#include <random>

#include "iterate/hints.hpp"

namespace sluice::test {

class dice {
 public:
  explicit dice(unsigned seed) : random_(seed) {}

  index_t below(index_t limit) { return static_cast<index_t>(random_() % static_cast<unsigned>(limit)); }
  range within(index_t size) {
    const index_t first = below(3) == 0 ? below(size) : 0;
    return {first, below(3) == 0 ? first + below(size - first + 1) : size};
  }
  template <class T>
  std::vector<T> values(index_t count, T scale) {
    std::vector<T> made(static_cast<std::size_t>(count));
    for (T& each : made) each = static_cast<T>(static_cast<T>(below(100)) * scale);
    return made;
  }
  /// Half the time Sluice's own choice, and otherwise small tiles of any depth.
  detail::loop_hints hints() {
    if (below(2) == 0) return {};
    return {.wanted = way::tiles,
            .depth = static_cast<int>(1 + below(6)),
            .core = {static_cast<int>(1 + below(20)), static_cast<int>(1 + below(40))}};
  }

 private:
  std::mt19937 random_;
};

}  // namespace sluice::test
