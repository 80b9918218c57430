// Loops with reductions, stages on scalars and conditions on them, in every way, against the plain loop.
#include <sluice/algorithm/reduce.hpp>

#include "iterate/random_grid.hpp"

namespace sluice::test {
namespace {

/// Its effects show if it runs more than once.
struct keep_books {
  SLUICE_FN void operator()(index_t /*only*/, index_t total, int& factor, index_t& calls, view<index_t> history) const {
    factor = static_cast<int>(total % 97);
    if (calls < history.size()) atomic_add(&history[calls], total);
    ++calls;
  }
};

struct has_counted {
  SLUICE_FN bool operator()(index_t /*only*/, index_t calls, index_t goal) const { return calls >= goal; }
};

/// With no reach, it keeps its array out of shared memory.
template <int N>
struct poke {
  SLUICE_FN void operator()(index_t i, view<int, N> x, index_t total) const {
    x.data()[x.size() - 1 - i] += static_cast<int>(total % 5);
  }
};

struct books {
  books(const runtime& rt, index_t kept) : total(rt), factor(rt), calls(rt), history(rt, kept) {}
  [[nodiscard]] auto values() const { return std::tuple(total.get(), factor.get(), calls.get(), history.to_vector()); }

  scalar<index_t> total;
  scalar<int> factor;
  scalar<index_t> calls;
  buffer<index_t> history;
};

template <int N>
auto indices_of(const detail::domain<N>& cells) {
  if constexpr (N == 1) {
    return cells.ranges[0];
  } else {
    return cells;
  }
}

template <int N>
void try_reductions(const runtime& rt, target on) {
  using functions = typename random_grid<N>::functions;
  for (unsigned seed = 1; seed <= random_programs(on == target::cuda ? 36 : 9) && !testing::Test::HasFailure();
       ++seed) {
    dice roll(seed);
    random_grid<N> grid(rt, roll, std::array{8, 2000, on == target::cuda ? 900'000 : 20'000}.at(seed % 3));
    const index_t most = roll.below(on == target::cuda && seed % 4 == 0 ? 200 : 8);
    const index_t every = 1 + roll.below(3);
    const index_t goal = roll.below(2 * most + 1);
    const std::array near{grid.neighbours(2, seed % 4 == 1), grid.neighbours(seed % 2, false)};
    const std::array cells{grid.part(), grid.part(), seed % 5 < 2 ? grid.part() : grid.whole()};
    const auto [a, b] = grid.pair();
    const auto [c, d] = grid.pair();
    const auto [e, f] = grid.pair();
    const std::size_t swapped = roll.below(2) == 0 ? a : b;
    const index_t poked = roll.below(3) == 0 ? 1 + roll.below(grid.material.size()) : 0;
    const index_t kept = roll.below(2) * most;

    const books expected(rt, kept);
    index_t steps = 0;
    while (steps < most && (steps == 0 || steps % every != 0 || steps < goal)) {
      auto& x = grid.plain;
      for_each(cells[0], typename functions::spread{near[0]}, x.at(a), grid.material, x.at(b), steps++);
      for_each(cells[1], typename functions::scale{}, x.at(c), x.at(d), expected.factor);
      transform_reduce(indices_of(cells[2]), index_t{7}, plus{}, typename functions::measure{near[1]}, x.at(e), x.at(f),
                       into(expected.total));
      for_each(1, keep_books{}, expected.total, expected.factor, expected.calls, expected.history);
      std::swap(x.at(a), x.at(swapped));
      for_each(poked, poke<N>{}, x.at(c), expected.total);
    }

    for (const way how : ways_but_tiles(on)) {
      const hinted scope(how);
      const auto x = grid.fresh();
      const books own(rt, kept);
      const scalar<index_t> taken = iterate(
          most,
          stage(cells[0], typename functions::spread{near[0]}, x.at(a), grid.material, x.at(b), current_step)
              .reach(near[0].reach)
              .periodic(near[0].wraps),
          stage(cells[1], typename functions::scale{}, x.at(c), x.at(d), own.factor).reach(0),
          reduce_stage(cells[2], index_t{7}, plus{}, typename functions::measure{near[1]}, x.at(e), x.at(f),
                       into(own.total))
              .reach(near[1].reach),
          stage(1, keep_books{}, own.total, own.factor, own.calls, own.history), swap_stage(x.at(a), x.at(swapped)),
          stage(poked, poke<N>{}, x.at(c), own.total), until(every, 1, has_counted{}, own.calls, goal));
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", way " << static_cast<int>(last_way()));
      EXPECT_EQ(taken.get(), steps);
      EXPECT_TRUE(grid.matches(x));
      EXPECT_EQ(own.values(), expected.values());
      if (most != 0 && how != way::best && how != way::fused) EXPECT_EQ(last_way(), how);
    }
  }
}

BACKEND_TEST(reduce_stage, in_one_dimension_gives_the_plain_loop) { try_reductions<1>(rt, on); }
BACKEND_TEST(reduce_stage, in_two_dimensions_gives_the_plain_loop) { try_reductions<2>(rt, on); }
BACKEND_TEST(reduce_stage, in_three_dimensions_gives_the_plain_loop) { try_reductions<3>(rt, on); }

/// More than one packet holds.
struct summary {
  float sum;
  int least;
  index_t count;
  char last_digit;
};

struct merge_summaries {
  SLUICE_FN summary operator()(const summary& a, const summary& b) const {
    return {a.sum + b.sum, a.least < b.least ? a.least : b.least, a.count + b.count,
            static_cast<char>((a.last_digit + b.last_digit) % 10)};
  }
};

struct summarise {
  SLUICE_FN summary operator()(index_t i, view<const float> x) const { return {x[i], static_cast<int>(i) + 3, 1, 1}; }
};

struct is_large {
  SLUICE_FN bool operator()(index_t i, view<const float> x) const { return x[i] > 1e6F; }
};

struct either {
  SLUICE_FN bool operator()(bool a, bool b) const { return a || b; }
};

/// It also counts in a scalar, which so stays in memory.
struct stir {
  SLUICE_FN void operator()(index_t i, view<float> x, const summary& all, bool any, int& cells) const {
    x[i] = x[i] * 0.999F + (any ? 0 : all.sum / static_cast<float>(all.count) / 1000);
    if (i % 1000 == 0) atomic_add(&cells, 1);
  }
};

struct has_stirred {
  SLUICE_FN bool operator()(index_t /*only*/, int cells, int goal) const { return cells >= goal; }
};

// It runs for several time slices on a GPU.
BACKEND_TEST(reduce_stage, gives_the_same_bits_at_every_run) {
  dice roll(1);
  constexpr index_t size = 100'003;
  const int steps = on == target::cuda ? 1500 : 5;
  const buffer<float> start(rt, roll.values(size, 0.37F));
  for (const way how : ways_but_tiles(on)) {
    const auto run = [&] {
      const hinted scope({.wanted = how, .times_at_once = true});
      const buffer<float> x = start.clone();
      const scalar<summary> all(rt);
      const scalar<bool> any(rt);
      const scalar<int> cells(rt);
      const auto taken = iterate(
          1'000'000, reduce_stage(size, summary{0, 100, 0, 4}, merge_summaries{}, summarise{}, x, into(all)).reach(0),
          reduce_stage(size, false, either{}, is_large{}, x, into(any)).reach(0),
          stage(size, stir{}, x, all, any, cells).reach(0), until(1, 1, has_stirred{}, cells, 101 * steps));
      const summary last = all.get();
      EXPECT_EQ(std::tuple(taken.get(), last.least, last.count, last.last_digit, any.get()),
                std::tuple(steps, 3, size, 7, false));
      EXPECT_NEAR(last.sum / size, 0.37 * 49.5, 0.2);
      return x.to_vector();
    };
    EXPECT_TRUE(run() == run()) << static_cast<int>(how);
  }
}

struct read_untyped {
  SLUICE_FN void operator()(index_t /*only*/, const void* from, int& to) const { to += *static_cast<const int*>(from); }
};

struct count_cells {
  SLUICE_FN int operator()(index_t /*i*/, index_t /*j*/) const { return 1; }
};

BACKEND_TEST(reduce_stage, of_nothing_gives_init_and_works_inside_repeat_until) {
  for (const way how : ways_but_tiles(on)) {
    const hinted scope(how);
    const scalar<int> none(rt);
    const scalar<int> some(rt);
    const scalar<int> total(rt);
    const scalar<bool> never(rt);
    const auto rounds = repeat_until(never, 3, [&] {
      iterate(40, reduce_stage({5, 0}, 11, plus{}, count_cells{}, into(none)),
              reduce_stage({range(2, 9), 3}, 1, plus{}, count_cells{}, into(some)),
              stage(1, read_untyped{}, some, total));
    });
    EXPECT_EQ(std::tuple(rounds.get(), none.get(), some.get(), total.get()), std::tuple(3, 11, 22, 3 * 40 * 22));
  }
}

}  // namespace
}  // namespace sluice::test
