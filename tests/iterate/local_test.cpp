// Random programs of local and periodic stages, in every way, against the plain loop.
#include <map>

#include "iterate/random_grid.hpp"

namespace sluice::test {
namespace {

/// Trials, each way, and small tiles of each kind.
std::vector<detail::loop_hints> hints_for(int rank, target on, dice& roll) {
  std::vector<detail::loop_hints> all{{.times_at_once = true}};
  for (const way how : ways_but_tiles(on)) all.push_back({.wanted = how});
  const auto any = [&](index_t most) { return static_cast<int>(1 + roll.below(most)); };
  for (int k = 0; k < 3; ++k) {
    all.push_back({.wanted = way::tiles,
                   .depth = k == 0 ? 1 : any(rank == 3 ? 2 : 4),
                   .core = {any(rank == 2 && k != 0 ? 100 : 16), any(rank == 3 ? 40 : 200)},
                   .planes = any(20),
                   .batch = 12 * k});
  }
  return all;
}

index_t cells_for(int rank, target on, unsigned seed) {
  return std::array{8, rank == 3 ? 40'000 : 3000 * rank, on == target::cuda ? 200'000 : 100 * rank * rank * rank}.at(
      seed % 3);
}

template <int N>
void try_local_stages(const runtime& rt, target on) {
  using functions = typename random_grid<N>::functions;
  std::map<way, int> taken;
  int wrapped_in_tiles = 0;
  for (unsigned seed = 1; seed <= random_programs(on == target::cuda ? 24 : 12) && !testing::Test::HasFailure();
       ++seed) {
    dice roll(seed);
    random_grid<N> grid(rt, roll, cells_for(N, on, seed));
    const index_t steps = 1 + roll.below(on == target::cuda && seed % 4 == 0 ? 150 : 7);
    const std::array near{grid.neighbours(N == 3 ? 1 : 2, seed % 2 == 0), grid.neighbours(seed % 4 / 2, false)};
    const std::array cells{grid.part(), grid.part()};
    const auto [a, b] = grid.pair();
    const auto [c, d] = grid.pair();
    const auto [e, f] = grid.pair();
    const std::size_t swapped = roll.below(3) == 0 ? a : b;
    for (index_t step = 0; step < steps; ++step) {
      auto& x = grid.plain;
      for_each(cells[0], typename functions::spread{near[0]}, x.at(a), grid.material, x.at(b), step);
      std::swap(x.at(a), x.at(swapped));
      for_each(grid.whole(), typename functions::replace{near[1]}, x.at(c), x.at(d));
      for_each(cells[1], typename functions::scale{}, x.at(e), x.at(f), 5);
    }

    for (const detail::loop_hints& hints : hints_for(N, on, roll)) {
      const hinted scope(hints);
      const auto x = grid.fresh();
      iterate(steps,
              stage(cells[0], typename functions::spread{near[0]}, x.at(a), grid.material, x.at(b), current_step)
                  .reach(near[0].reach)
                  .periodic(near[0].wraps),
              swap_stage(x.at(a), x.at(swapped)),
              stage(grid.whole(), typename functions::replace{near[1]}, x.at(c), discard(x.at(d)))
                  .reach(near[1].reach)
                  .local(),
              stage(cells[1], typename functions::scale{}, x.at(e), x.at(f), 5).reach(0).local());
      EXPECT_TRUE(grid.matches(x)) << "seed " << seed << ", way " << static_cast<int>(last_way());
      ++taken[last_way()];
      wrapped_in_tiles +=
          last_way() == way::tiles && near[0].reach != 0 && std::ranges::count(near[0].wraps, true) != 0 ? 1 : 0;
    }
  }
  EXPECT_EQ(taken.size(), general_ways(on).size() + 2);  // Fused launches and tiles too
  EXPECT_GT(wrapped_in_tiles, 0);
}

BACKEND_TEST(local_stages, in_one_dimension_give_the_plain_loop) { try_local_stages<1>(rt, on); }
BACKEND_TEST(local_stages, in_two_dimensions_give_the_plain_loop) { try_local_stages<2>(rt, on); }
BACKEND_TEST(local_stages, in_three_dimensions_give_the_plain_loop) { try_local_stages<3>(rt, on); }

struct on_a_torus {
  SLUICE_FN void operator()(index_t i, index_t j, view<const int, 2> in, view<int, 2> out) const {
    const int along = mixed(in(i == 0 ? in.extent(0) - 1 : i - 1, j), in((i + 1) % in.extent(0), j), 1);
    out(i, j) = mixed(along, in(i, j > 0 ? j - 1 : in.extent(1) - 1), in(i, j + 1 == in.extent(1) ? 0 : j + 1));
  }
};

BACKEND_TEST(local_stages, wrap_round_a_torus_in_streams) {
  dice roll(1);
  constexpr index_t rows = 150;
  constexpr index_t columns = 203;
  const auto make = [&] { return buffer<int>(rt, roll.values(rows * columns, 1)).reshape(rows, columns); };
  const std::array x{make(), make()};
  std::array plain{x[0].clone(), x[1].clone()};
  for (int step = 0; step < 23; ++step, std::swap(plain[0], plain[1]))
    for_each({rows, columns}, on_a_torus{}, plain[0], plain[1]);
  const hinted scope({.wanted = way::tiles, .depth = 4, .core = {70, 60}, .batch = 24});
  iterate(23, stage({rows, columns}, on_a_torus{}, x[0], x[1]).reach(1).periodic(), swap_stage(x[0], x[1]));
  EXPECT_EQ(last_way(), way::tiles);
  EXPECT_TRUE(x[0].to_vector() == plain[0].to_vector() && x[1].to_vector() == plain[1].to_vector());
}

/// It promises a reach and no more, so it may use `data()`, and read its weights anywhere.
struct through_pointers {
  SLUICE_FN void operator()(index_t i, index_t j, index_t k, view<const int, 3> in, view<const int, 3> weights,
                            view<int, 3> out) const {
    const index_t at = i * in.stride(0) + j * in.stride(1) + k;
    out.data()[at] = mixed(in.data()[at - 1], in.data()[at + in.stride(0)], weights.data()[weights.size() - 1 - at]);
  }
};

BACKEND_TEST(local_stages, are_not_assumed) {
  dice roll(1);
  constexpr index_t side = 14;
  const range inside(1, side - 1);
  const auto make = [&] { return buffer<int>(rt, roll.values(side * side * side, 1)).reshape(side, side, side); };
  const std::array start{make(), make(), make()};
  std::array plain{start[0].clone(), start[1].clone()};
  for (int step = 0; step < 9; ++step, std::swap(plain[0], plain[1])) {
    for_each({inside, inside, inside}, through_pointers{}, plain[0], start[2], plain[1]);
  }
  std::vector<way> ways = ways_but_tiles(on);
  ways.push_back(way::tiles);
  for (const way how : ways) {
    const hinted scope({.wanted = how, .depth = 2, .core = {4, 4}, .planes = 4});
    const std::array x{start[0].clone(), start[1].clone()};
    iterate(9, stage({inside, inside, inside}, through_pointers{}, x[0], start[2], x[1]).reach(1),
            swap_stage(x[0], x[1]));
    EXPECT_NE(last_way(), way::tiles);
    EXPECT_EQ(x[0].to_vector(), plain[0].to_vector());
  }
}

}  // namespace
}  // namespace sluice::test
