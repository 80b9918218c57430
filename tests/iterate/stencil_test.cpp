// iterate with reaches: seeded random stencils against the plain loop.
#include "iterate/dice.hpp"
#include "support/kernels.hpp"

namespace sluice::test {
namespace {

/// Weights by distance, with the function's own boundary condition.
struct line_stencil {
  index_t reach;

  SLUICE_FN void operator()(index_t i, view<const float> in, float* out, view<const float> weights,
                            index_t step) const {
    float total = static_cast<float>(step % 5) / 64;
    for (index_t d = -reach; d <= reach; ++d) {
      const index_t at = i + d < 0 ? 0 : (i + d >= in.size() ? in.size() - 1 : i + d);
      total += weights[d + reach] * in[at];
    }
    out[i] = total;
  }
};

/// Not inlined, so that a tile's views are passed as values.
struct tally {
#ifdef __CUDACC__
  __noinline__
#endif
      SLUICE_FN static unsigned char next(index_t i, view<const float> field, view<const unsigned char> marks) {
    return static_cast<unsigned char>(marks.data()[i] * 3 + (field[i] > field[i > 0 ? i - 1 : 0] ? 1 : 0));
  }

  SLUICE_FN void operator()(index_t i, view<const float> field, view<unsigned char> marks) const {
    marks[i] = next(i, field, marks);
  }
};

struct plane_stencil {
  index_t reach;
  int salt;

  SLUICE_FN void operator()(index_t i, index_t j, view<const int, 2> in, view<int, 2> out,
                            view<const double, 2> material) const {
    int total = static_cast<int>(material(i, j));
    for (index_t k = 0; k < 5; ++k) {
      const index_t row = i + (k * 7 + salt) % (2 * reach + 1) - reach;
      const index_t column = j + (k * 3 + salt / 4) % (2 * reach + 1) - reach;
      if (row >= 0 && row < in.extent(0) && column >= 0 && column < in.extent(1))
        total = mixed(total, in(row, column), 1);
    }
    out(i, j) = total;
  }
};

/// In place: cells of one colour read only the other.
struct chequer {
  index_t colour;

  SLUICE_FN void operator()(index_t i, index_t j, view<int, 2> x) const {
    if ((i + j) % 2 == colour) x(i, j) = mixed(x(i, j), x(i - 1, j) ^ x(i + 1, j), x(i, j - 1) ^ x(i, j + 1));
  }
};

BACKEND_TEST(stencils, in_one_dimension_give_the_plain_loops_bits) {
  int tiled = 0;
  for (unsigned seed = 1; seed <= random_programs(40) && !testing::Test::HasFailure(); ++seed) {
    dice roll(seed);
    const index_t size = 1 + roll.below(seed % 4 == 0 ? 6 : (seed % 4 == 1 && on == target::cuda ? 300'000 : 700));
    const index_t steps = roll.below(seed % 5 == 0 ? 400 : 30);
    const line_stencil smooth{roll.below(5)};
    const range cells = roll.within(size);
    const index_t shift = roll.below(4);
    // As long as the fields, and read far from the index.
    const buffer<float> weights(rt, roll.values(std::max<index_t>(size, 9), 0.002F));
    const std::array start{buffer<float>(rt, roll.values(size + shift, 1.0F)),
                           buffer<float>(rt, roll.values(size, 1.0F))};

    buffer<float> a = start[0].slice(shift, size).clone();
    buffer<float> b = start[1].clone();
    const buffer<unsigned char> marks(rt, size);
    for (index_t step = 0; step < steps; ++step) {
      for_each(cells, smooth, a, b, weights, step);
      std::swap(a, b);
      for_each(size, tally{}, a, marks);
    }

    const hinted scope(roll.hints());
    const buffer<float> x = start[0].slice(shift, size);
    const buffer<unsigned char> own_marks(rt, size);
    iterate(steps, stage(cells, smooth, x, start[1], weights, current_step).reach(smooth.reach),
            swap_stage(x, start[1]), stage(size, tally{}, x, own_marks).reach(1));
    tiled += last_way() == way::tiles ? 1 : 0;
    EXPECT_TRUE(x.to_vector() == a.to_vector() && start[1].to_vector() == b.to_vector()) << "seed " << seed;
    EXPECT_TRUE(own_marks.to_vector() == marks.to_vector()) << "seed " << seed;
  }
  EXPECT_GT(tiled, 0);
}

BACKEND_TEST(stencils, in_two_dimensions_give_the_plain_loops_bits) {
  int tiled = 0;
  for (unsigned seed = 1; seed <= random_programs(30) && !testing::Test::HasFailure(); ++seed) {
    dice roll(seed);
    const index_t largest = std::array{4, on == target::cuda ? 900 : 40, 40, 40}.at(seed % 4);
    const index_t rows = 1 + roll.below(largest);
    const index_t columns = (seed % 2 == 0 ? 1 : 4) * (1 + roll.below(seed % 2 == 0 ? largest : largest / 4));
    const index_t steps = roll.below(on == target::cuda && seed % 3 != 0 ? 400 : 25);
    const plane_stencil spread{roll.below(4), static_cast<int>(roll.below(100))};
    const range down = roll.within(rows);
    const range across = roll.within(columns);
    const range inner_rows(1, std::max<index_t>(rows - 1, 1));
    const range inner_columns(1, std::max<index_t>(columns - 1, 1));
    const auto material = buffer<double>(rt, roll.values(rows * columns, 1.0)).reshape(rows, columns);
    std::array<buffer<int, 2>, 3> x;
    std::array<buffer<int, 2>, 3> plain;
    for (std::size_t k = 0; k < 3; ++k) {
      x.at(k) = buffer<int>(rt, roll.values(rows * columns, 1)).reshape(rows, columns);
      plain.at(k) = x.at(k).clone();
    }
    for (index_t step = 0; step < steps; ++step) {
      for_each({down, across}, spread, plain[0], plain[2], material);
      for (const index_t colour : {0, 1}) for_each({inner_rows, inner_columns}, chequer{colour}, plain[1]);
      std::swap(plain[0], plain[1]);
      std::swap(plain[1], plain[2]);
    }

    const hinted scope(roll.hints());
    iterate(steps, stage({down, across}, spread, x[0], x[2], material).reach(spread.reach),
            stage({inner_rows, inner_columns}, chequer{0}, x[1]).reach(1),
            stage({inner_rows, inner_columns}, chequer{1}, x[1]).reach(1), swap_stage(x[0], x[1]),
            swap_stage(x[1], x[2]));
    tiled += last_way() == way::tiles ? 1 : 0;
    for (std::size_t k = 0; k < 3; ++k) EXPECT_TRUE(x.at(k).to_vector() == plain.at(k).to_vector()) << "seed " << seed;
  }
  EXPECT_GT(tiled, 0);
}

struct plane_of_fields {
  index_t reach;

  SLUICE_FN void operator()(index_t i, index_t j, view<const int, 2> in, view<int, 2> out, index_t step) const {
    const int across = j >= reach && i + reach < in.extent(0) ? in(i + reach, j - reach) : 1;
    const int along = i >= reach && j + reach < in.extent(1) ? in(i - reach, j + reach) : 2;
    out(i, j) = mixed(out(i, j) + static_cast<int>(step % 2 != i % 2), across, along) & 0xFFFFFF;
  }
};

struct line_of_fields {
  index_t reach;

  SLUICE_FN void operator()(index_t i, view<const int> in, int* out, index_t step) const {
    const int left = i >= reach ? in[i - reach] : static_cast<int>(step);
    out[i] = mixed(out[i], left, i + reach < in.size() ? in[i + reach] : 2);
  }
};

// With no other array, a GPU's threads keep their cells in small tiles, and take runs in large ones.
BACKEND_TEST(stencils, of_fields_alone_give_the_plain_loops_bits) {
  const index_t largest = on == target::cuda && gpu_traits().chip_bytes < 200 << 10 ? 45 : 130;
  for (unsigned seed = 1; seed <= random_programs(24) && !testing::Test::HasFailure(); ++seed) {
    dice roll(seed);
    const index_t scale = seed % 3 == 0 ? largest : 30;
    const index_t rows = 1 + roll.below(2 * scale);
    const index_t columns = 1 + roll.below(2 * scale);
    const index_t steps = 1 + roll.below(30);
    const std::array reaches{roll.below(3), roll.below(2)};
    const std::array down{roll.within(rows), roll.within(rows)};
    const std::array across{roll.within(columns), roll.within(columns)};
    const range along = roll.within(rows * columns);
    std::array<buffer<int>, 4> x;
    for (std::size_t k = 0; k < 4; ++k)
      x.at(k) = k < 2 ? buffer<int>(rt, roll.values(rows * columns, 1)) : x.at(k - 2).clone();
    const auto plane = [&](std::size_t k) { return x.at(k).reshape(rows, columns); };
    const auto on_plane = [&](std::size_t k) {
      return stage({down.at(k), across.at(k)}, plane_of_fields{reaches.at(k)}, plane(k), plane(1 - k), current_step)
          .reach(reaches.at(k));
    };
    const auto tiles_of = [&](index_t most_rows, index_t most_columns) {
      return detail::loop_hints{
          .wanted = way::tiles,
          .depth = static_cast<int>(1 + roll.below(5)),
          .core = {static_cast<int>(1 + roll.below(most_rows)), static_cast<int>(1 + roll.below(most_columns))}};
    };
    {
      const hinted scope(tiles_of(scale, scale));
      iterate(steps, on_plane(0), on_plane(1));
      EXPECT_EQ(last_way(), way::tiles);
    }
    const hinted scope(tiles_of(1, scale * scale));
    iterate(steps, stage(along, line_of_fields{reaches[0]}, x[0], x[1], current_step).reach(reaches[0]),
            swap_stage(x[0], x[1]));
    EXPECT_EQ(last_way(), way::tiles);

    for (index_t k = 0; k < 2 * steps; ++k) {
      const auto own = static_cast<std::size_t>(k % 2);
      for_each({down.at(own), across.at(own)}, plane_of_fields{reaches.at(own)}, plane(2 + own), plane(3 - own), k / 2);
    }
    for (index_t step = 0; step < steps; ++step, std::swap(x[2], x[3])) {
      for_each(along, line_of_fields{reaches[0]}, x[2], x[3], step);
    }
    EXPECT_TRUE(x[0].to_vector() == x[2].to_vector() && x[1].to_vector() == x[3].to_vector()) << "seed " << seed;
  }
}

struct smooth_line {
  SLUICE_FN void operator()(index_t i, view<const float> in, view<float> out) const {
    out[i] = 0.3F * in[i] + 0.4F * in[i - 1] - 0.2F * in[i + 1];
  }
};

struct smooth_plane {
  SLUICE_FN void operator()(index_t i, index_t j, view<const double, 2> in, view<double, 2> out) const {
    out(i, j) = 0.4 * in(i, j) + 0.2 * (in(i - 1, j) - in(i + 1, j + 1)) + 0.1 * (in(i, j - 1) + in(i + 1, j));
  }
};

// Large enough for threads to take runs of cells, and for tiles to stay through several rounds.
GPU_TEST(stencils, that_fill_the_chip_give_the_plain_loops_bits) {
  dice roll(1);
  for (const index_t side : {130, 701, 1000, 1500}) {
    constexpr int steps = 603;
    const range inside(1, side - 1);
    const range along(1, side * side - 1);
    std::array<buffer<double, 2>, 4> planes;
    std::array<buffer<float>, 4> lines;
    for (std::size_t k = 0; k < 4; ++k) {
      planes.at(k) =
          k < 2 ? buffer<double>(rt, roll.values(side * side, 1.0)).reshape(side, side) : planes.at(k - 2).clone();
      lines.at(k) = k < 2 ? buffer<float>(rt, roll.values(side * side, 1.0F)) : lines.at(k - 2).clone();
    }
    iterate(steps, stage({inside, inside}, smooth_plane{}, planes[0], planes[1]).reach(1),
            swap_stage(planes[0], planes[1]));
    EXPECT_EQ(last_way(), way::tiles);
    iterate(steps, stage(along, smooth_line{}, lines[0], lines[1]).reach(1), swap_stage(lines[0], lines[1]));
    EXPECT_EQ(last_way(), way::tiles);
    for (int step = 0; step < steps; ++step, std::swap(planes[2], planes[3]), std::swap(lines[2], lines[3])) {
      for_each({inside, inside}, smooth_plane{}, planes[2], planes[3]);
      for_each(along, smooth_line{}, lines[2], lines[3]);
    }
    for (std::size_t k = 0; k < 2; ++k) {
      EXPECT_TRUE(planes.at(k).to_vector() == planes.at(k + 2).to_vector()) << side;
      EXPECT_TRUE(lines.at(k).to_vector() == lines.at(k + 2).to_vector()) << side;
    }
  }
}

struct shift_right {
  SLUICE_FN void operator()(index_t i, view<const int> in, view<int> out) const {
    out[i] = (i > 0 ? in[i - 1] : 0) + 1;
  }
};

BACKEND_TEST(stencils, are_tiled_where_that_wins_and_fall_back_where_not) {
  const auto way_for = [](const runtime& own, index_t size, index_t reach, index_t offset, bool discards = false) {
    const buffer<int> a(own, size);
    const buffer<int> b(own, size);
    const auto step = [&](const auto& out) {
      return stage(size - offset, shift_right{}, a.slice(0, size - offset), out).reach(reach);
    };
    if (discards) {
      on_host([](std::span<int>) { throw std::runtime_error("planned"); }, b);
      EXPECT_TRUE(throws([&] { b.wait(); }, {"planned"}));
    }
    discards ? iterate(64, step(discard(b)), swap_stage(a, b))
             : iterate(64, step(b.slice(0, size - offset)), swap_stage(a, b));
    EXPECT_EQ(a.slice(0, 100).to_vector()[99], 64);
    return last_way();
  };
  constexpr index_t large = 1 << 20;
  EXPECT_EQ(way_for(rt, on == target::cuda ? large : 5000, 1, 0), way::tiles);
  EXPECT_EQ(way_for(rt, 5000, 1, 0, true), way::tiles);
  EXPECT_NE(way_for(rt, 5000, 1'000'000'000'000, 0), way::tiles);
  EXPECT_NE(way_for(rt, 5000, 1, 1), way::tiles);  // The swap moves more than the stage sees
  if (on == target::cuda) EXPECT_NE(way_for(make_runtime(on, {.memory_limit = 10 * large}), large, 1, 0), way::tiles);
}

}  // namespace
}  // namespace sluice::test
