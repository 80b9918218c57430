// Seeded programs on overlapping blocks, slices and reshapes of two allocations, against a serial reference.
#include <numeric>
#include <sluice/algorithm.hpp>
#include <sluice/loop.hpp>

#include "blocks/samples.hpp"
#include "support/harness.hpp"
#include "support/kernels.hpp"

namespace sluice::test {
namespace {

template <class T, int N>
SLUICE_FN T& nth_element_of(const view<T, N>& of, index_t place) {
  index_t at[N];
  for (int d = N - 1; d >= 0; place /= of.extent(d--)) at[d] = place % of.extent(d);
  if constexpr (N == 1) return of[at[0]];
  if constexpr (N == 2) return of(at[0], at[1]);
  if constexpr (N == 3) return of(at[0], at[1], at[2]);
  if constexpr (N == 4) return of(at[0], at[1], at[2], at[3]);
}

template <int N>
struct stir {
  SLUICE_FN void operator()(index_t i, view<int, N> x, int salt) const {
    nth_element_of(x, i) = mixed(nth_element_of(x, i), static_cast<int>(i), salt);
  }
};

struct first_at_least {
  SLUICE_FN void operator()(index_t /*i*/, index_t step, index_t wanted, bool& done) const {
    done = step + 1 >= wanted;
  }
};

/// Calls `each` with the box as a block of its rank.
template <class Each>
void with_block(const buffer<int>& all, const sample_box& box, const Each& each) {
  const std::vector<index_t>& s = box.shape;
  const std::vector<range>& r = box.ranges;
  const buffer<int> part = all.slice(box.offset, std::reduce(s.begin(), s.end(), index_t{1}, std::multiplies<>()));
  if (s.size() == 1) each(part.block(r[0]));
  if (s.size() == 2) each(part.reshape(s[0], s[1]).block(r[0], r[1]));
  if (s.size() == 3) each(part.reshape(s[0], s[1], s[2]).block(r[0], r[1], r[2]));
  if (s.size() == 4) each(part.reshape(s[0], s[1], s[2], s[3]).block(r[0], r[1], r[2], r[3]));
}

class block_program {
 public:
  block_program(const runtime& rt, unsigned seed) : rt_(rt), random_(seed), shapes_(1 + seed % 9) {
    lent_ = borrow(rt, memory_);
    sides_[0].data = buffer<int>(rt, memory_);
    sides_[1].data = lent_;
  }

  void step() {
    side& in = sides_.at(random_() % 2);
    const sample_box box = random_box(random_, shapes_);
    with_block(in.data, box, [&](const auto& part) { step_on(part, {.of = in, .places = box.elements()}, box); });
  }

  void check_all() {
    EXPECT_TRUE(sides_[0].data.to_vector() == sides_[0].expected);
    lent_.wait();
    EXPECT_TRUE(memory_ == sides_[1].expected);
  }

 private:
  struct side {
    buffer<int> data;
    std::vector<int> expected = iota(sample_elements);
  };

  struct reference {
    side& of;
    std::vector<index_t> places;

    [[nodiscard]] std::vector<int> get() const {
      std::vector<int> values;
      values.reserve(places.size());
      for (const index_t each : places) values.push_back(of.expected[static_cast<std::size_t>(each)]);
      return values;
    }
    void set(const std::vector<int>& values) const {
      for (std::size_t i = 0; i < places.size(); ++i) of.expected[static_cast<std::size_t>(places[i])] = values[i];
    }
    void stir_with(int salt) const {
      std::vector<int> values = get();
      for (int i = 0; int& each : values) each = mixed(each, i++, salt);
      set(values);
    }
  };

  template <int N>
  void step_on(const block<int, N>& part, const reference& expected, const sample_box& box) {
    const auto salt = static_cast<int>(below(random_, 1000));
    const index_t choice = below(random_, 100);
    if (choice < 25) {
      for_each(part.size(), stir<N>{}, part, salt);
      expected.stir_with(salt);
    } else if (choice < 35) {
      const auto in_order = [salt](view<int, N> x) {
        for (index_t i = 0; i < x.size(); ++i) stir<N>{}(i, x, salt);
      };
      on_host(in_order, part);
      expected.stir_with(salt);
    } else if (choice < 45) {
      fill(part, salt);
      expected.set(std::vector<int>(expected.places.size(), salt));
    } else if (choice < 52) {
      copy(iota(part.size(), salt), part);
      expected.set(iota(part.size(), salt));
    } else if (choice < 80) {
      copy_into(part, expected, box);
    } else if (choice < 84) {
      const scalar<bool> done(rt_);
      repeat_until(done, 10, [&](const scalar<index_t>& step) {
        for_each(part.size(), stir<N>{}, part, salt);
        for_each(1, first_at_least{}, step, 2, done);
      });
      for (int turn = 0; turn < 2; ++turn) expected.stir_with(salt);
    } else if (choice < 90) {
      ASSERT_EQ(max(part).get(), std::ranges::max(expected.get()));
    } else if (choice < 95 || &expected.of != &sides_[1]) {
      ASSERT_TRUE(part.to_vector() == expected.get());
    } else {
      part.wait();
      for (const index_t each : expected.places) {
        const auto at = static_cast<std::size_t>(each);
        ASSERT_EQ(memory_[at], sides_[1].expected[at]);
        sides_[1].expected[at] = ++memory_[at];
      }
    }
  }

  /// From a moved box of the same shape, or from a slice. Either may overlap it.
  template <int N>
  void copy_into(const block<int, N>& part, const reference& expected, sample_box box) {
    side& from = sides_.at(random_() % 2);
    if (below(random_, 3) == 0) box = sample_box{0, {sample_elements}, {range(0, part.size())}};
    for (std::size_t d = 0; d < box.shape.size(); ++d) {
      const index_t length = box.ranges[d].last - box.ranges[d].first;
      const index_t first = below(random_, box.shape[d] - length + 1);
      box.ranges[d] = {first, first + length};
    }
    const reference other{.of = from, .places = box.elements()};
    const bool is_inward = below(random_, 2) == 0;
    with_block(from.data, box, [&](const auto& moved) { is_inward ? copy(moved, part) : copy(part, moved); });
    is_inward ? expected.set(other.get()) : other.set(expected.get());
  }

  runtime rt_;
  std::mt19937 random_;
  index_t shapes_;
  std::vector<int> memory_ = iota(sample_elements);
  borrowed<int> lent_;
  std::array<side, 2> sides_;
};

BACKEND_TEST(random_programs, on_blocks_give_the_serial_result) {
  const unsigned first = setting("SLUICE_TEST_FIRST_SEED", 1);
  for (unsigned seed = first; seed - first < random_programs(40) && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const runtime own = make_runtime(on, {.lanes = 1 + static_cast<int>(seed % 5),
                                          .report = seed % 11 == 0,
                                          .check = seed % 13 == 0,
                                          .shuffle = seed % 3 != 0 ? std::optional(seed) : std::nullopt});
    const error_log log(own);
    {
      block_program program(own, seed);
      for (int i = 0; i < 150 && !testing::Test::HasFailure(); ++i) program.step();
      program.check_all();
    }
    own.wait();
    EXPECT_EQ(own.stats().live_bytes, 0);
    EXPECT_EQ(log.texts(), std::vector<std::string>());
  }
}

}  // namespace
}  // namespace sluice::test
