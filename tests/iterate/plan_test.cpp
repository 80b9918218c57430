// What a persistent kernel keeps on the chip and waits for, and which stages share a launch. No GPU is needed.
#include "features/iterate/hazards.hpp"
#include "features/iterate/slab_plan.hpp"
#include "iterate/hints.hpp"

namespace sluice::test {
namespace {

using array = view<double, 2>;
using input = view<const double, 2>;

struct reading_and_writing {
  SLUICE_FN double operator()(index_t /*i*/, index_t /*j*/, input /*in*/, array /*out*/, double /*factor*/) const {
    return 0;
  }
};

struct on_scalars {
  SLUICE_FN void operator()(index_t /*only*/, double /*in*/, double& /*out*/) const {}
};

struct scalar_test {
  SLUICE_FN bool operator()(index_t /*only*/, double /*in*/) const { return true; }
};

class plans : public testing::Test {
 protected:
  static constexpr index_t side = 200;
  static constexpr index_t all_fit = 200'000;

  template <class In, class Out>
  [[nodiscard]] auto step(const In& in, const Out& out) const {
    return stage({side, side}, reading_and_writing{}, in, out, factor);
  }
  template <class In, class Out>
  [[nodiscard]] auto dot(const In& in, const Out& out) const {
    return reduce_stage({side, side}, 0.0, plus{}, reading_and_writing{}, in, out, factor, into(total));
  }

  /// Each pass is its stages and then: `|` a block's barrier, `B` the grid's, `m` a meeting, `t` a test, `x` an
  /// exchange.
  template <class... Parts>
  std::string passes_of(index_t blocks, index_t chip_bytes, const Parts&... parts) {
    detail::typed_program<Parts...> program({}, parts...);
    detail::find_owner(program);
    const auto plan = detail::plan_persistent(program, detail::swaps(program), blocks, chip_bytes);
    if (!plan) return "none";
    std::string text;
    for (const detail::stage_pass& each : plan->passes) {
      for (std::size_t k = 0; k < sizeof...(Parts); ++k) {
        if (detail::has_bit(each.sweeps | each.in_meeting, k)) text += std::to_string(k);
      }
      text += std::string(each.has_barrier ? "B" : (each.syncs ? "|" : "")) + (each.in_meeting != 0 ? "m" : "") +
              (each.tests ? "t" : "") + std::string(static_cast<std::size_t>(std::popcount(each.exchanged)), 'x') +
              (each.is_fenced ? "B " : " ");
    }
    return text + "with " + std::to_string(plan->kept.field_count);
  }

  template <class... Parts>
  std::vector<std::size_t> groups_of(const Parts&... parts) {
    detail::typed_program<Parts...> program({}, parts...);
    detail::find_owner(program);
    std::vector<std::size_t> sizes;
    for (const auto& each : detail::groups_of(program, detail::swaps(program), true))
      sizes.push_back(each.last - each.first);
    return sizes;
  }

  runtime rt = make_runtime(target::cpu);
  buffer<double, 2> p{rt, {side, side}}, w = p.clone(), r = p.clone();
  scalar<double> total{rt}, factor{rt};
};

TEST_F(plans, of_conjugate_gradients_have_two_meetings_and_no_barrier) {
  const auto solver = [&](index_t blocks, index_t chip_bytes) {
    const auto scalars = stage(1, on_scalars{}, total, factor);
    return passes_of(blocks, chip_bytes, dot(p, discard(w)).reach(1), scalars, dot(w, r).reach(0), scalars,
                     step(r, p).reach(0), until(1, 1, scalar_test{}, total));
  };
  EXPECT_EQ(solver(50, all_fit), "01|m 23|mt 4|x with 3");
  EXPECT_EQ(solver(50, 12'000), "01|m 23|mt 4|x with 1");
  EXPECT_EQ(solver(50, 2000), "01|m 23Bmt 4B with 0");
  EXPECT_EQ(solver(1, 1'000'000), "01|m 23|mt 4| with 3");
  EXPECT_EQ(solver(50, 100), "none");
}

TEST_F(plans, wait_only_where_cells_meet) {
  EXPECT_EQ(passes_of(50, all_fit, step(p, w).reach(0), step(w, r).reach(0), step(r, p).reach(0)), "012 with 3");
  EXPECT_EQ(passes_of(50, all_fit, step(p, w), step(w, p)), "0B 1B with 0");
  EXPECT_EQ(passes_of(50, all_fit, step(p, discard(w)).reach(1), swap_stage(p, w)), "0|x 0|x with 2");
  EXPECT_EQ(passes_of(50, all_fit, step(p, discard(w)).reach(1).periodic(), swap_stage(p, w)), "0B 0B with 0");
  // Its halo would be longer than a slab.
  EXPECT_EQ(passes_of(50, all_fit, step(p, discard(w)).reach(4), swap_stage(p, w)), "0B 0B with 0");
  EXPECT_EQ(passes_of(50, all_fit, step(p, discard(w)).reach(1)), "0 with 1");
  EXPECT_EQ(passes_of(50, all_fit, step(p, discard(w)).reach(1).local()), "0 with 2");
}

TEST_F(plans, fuse_launches_where_reaches_allow) {
  using sizes = std::vector<std::size_t>;
  EXPECT_EQ(groups_of(step(p, w).reach(0), step(w, r).reach(0), step(r, p).reach(0)), sizes{3});
  EXPECT_EQ(groups_of(step(p, w).reach(1), dot(w, r).reach(0), step(r, w).reach(0)), (sizes{2, 1}));
  EXPECT_EQ(groups_of(step(p, w).reach(1), step(w, r).reach(0), step(r, p).reach(0)), (sizes{2, 1}));
  EXPECT_EQ(groups_of(step(p, w).reach(0), step(w, r).reach(1)), (sizes{1, 1}));
  EXPECT_EQ(groups_of(step(p, w).reach(0), step(w, r)), (sizes{1, 1}));
}

}  // namespace
}  // namespace sluice::test
