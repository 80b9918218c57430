// Seeded random grids of 1 to 3 dimensions, and functions for their stages. All arithmetic is exact.
#pragma once

#include "iterate/dice.hpp"
#include "support/kernels.hpp"

namespace sluice::test {

template <std::size_t Dimension>
using index_of = decltype(index_t{Dimension});

template <class Dimensions>
struct grid_functions;

template <std::size_t... D>
struct grid_functions<std::index_sequence<D...>> {
  static constexpr int rank = sizeof...(D);
  using input = view<const int, rank>;
  using output = view<int, rank>;

  struct neighbours {
    index_t reach;
    std::array<bool, rank> wraps;

    /// The two furthest corners and two cells between, which wrap round or stop at the edge.
    [[nodiscard]] SLUICE_FN int of(input in, index_of<D>... at) const {
      int total = 0;
      for (index_t k = 0; k < 4; ++k) {
        const auto moved = [&](std::size_t d, index_t index) {
          const index_t extent = in.extent(static_cast<int>(d));
          const index_t there =
              index + (k < 2 ? (2 * k - 1) * reach : (k * 5 + static_cast<index_t>(d)) % (2 * reach + 1) - reach);
          return wraps[d] ? (there + 8 * extent) % extent : detail::greatest(0, detail::least(there, extent - 1));
        };
        total = mixed(total, in(moved(D, at)...), 1);
      }
      return total;
    }
  };

  struct spread {
    neighbours near;

    SLUICE_FN void operator()(index_of<D>... at, input in, input material, output out, index_t step) const {
      out(at...) = mixed(out(at...) + static_cast<int>(step % 7), near.of(in, at...), near.of(material, at...));
    }
  };

  struct replace {
    neighbours near;

    SLUICE_FN void operator()(index_of<D>... at, input in, output out) const { out(at...) = near.of(in, at...); }
  };

  struct scale {
    SLUICE_FN void operator()(index_of<D>... at, input in, output out, int factor) const {
      out(at...) = mixed(in(at...), out(at...), factor);
    }
  };

  struct measure {
    neighbours near;

    SLUICE_FN index_t operator()(index_of<D>... at, input in, output out) const {
      out(at...) = mixed(out(at...), near.of(in, at...), 3);
      return out(at...) % 1000;
    }
  };
};

/// Arrays for `iterate`, and equal ones for the plain loop.
template <int N>
class random_grid {
 public:
  using functions = grid_functions<std::make_index_sequence<N>>;
  using array = buffer<int, N>;
  static constexpr std::size_t arrays = 3;

  random_grid(const runtime& rt, dice& roll, index_t most_cells) : roll_(roll) {
    const auto side = static_cast<index_t>(std::pow(static_cast<double>(most_cells), 1.0 / N));
    for (index_t& each : extents_) each = 1 + side / 3 + roll.below(side);
    if (roll.below(2) == 0) extents_.back() = detail::round_up(extents_.back(), 4);
    const auto make = [&] {
      return std::apply([&](auto... each) { return buffer<int>(rt, roll.values((each * ...), 1)).reshape(each...); },
                        extents_);
    };
    material = make();
    for (array& each : start_) each = make();
    plain = fresh();
  }

  [[nodiscard]] std::array<array, arrays> fresh() const {
    return {start_[0].clone(), start_[1].clone(), start_[2].clone()};
  }
  [[nodiscard]] detail::domain<N> whole() const {
    return std::apply([](auto... each) { return detail::domain<N>(range(each)...); }, extents_);
  }
  [[nodiscard]] detail::domain<N> part() const {
    detail::domain<N> made = whole();
    for (range& each : made.ranges) each = roll_.within(each.last);
    return made;
  }
  [[nodiscard]] typename functions::neighbours neighbours(index_t most_reach, bool may_wrap) const {
    typename functions::neighbours made{roll_.below(most_reach + 1), {}};
    for (bool& each : made.wraps) each = may_wrap && roll_.below(2) == 0;
    return made;
  }
  /// The numbers of two different arrays.
  [[nodiscard]] std::array<std::size_t, 2> pair() const {
    const auto first = static_cast<std::size_t>(roll_.below(arrays));
    return {first, (first + 1 + static_cast<std::size_t>(roll_.below(arrays - 1))) % arrays};
  }
  [[nodiscard]] bool matches(const std::array<array, arrays>& x) const {
    return std::ranges::equal(x, plain, [](const array& a, const array& b) { return a.to_vector() == b.to_vector(); });
  }

  array material;
  std::array<array, arrays> plain;

 private:
  dice& roll_;
  std::array<index_t, N> extents_{};
  std::array<array, arrays> start_;
};

inline std::vector<way> ways_but_tiles(target on) {
  std::vector<way> ways = general_ways(on);
  ways.insert(ways.end(), {way::fused, way::best});
  return ways;
}

}  // namespace sluice::test
