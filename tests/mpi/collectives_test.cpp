#include <algorithm>

#include "diagnose/reporting.hpp"
#include "mpi/world.hpp"

namespace sluice::test {
namespace {

BACKEND_TEST(collectives, broadcast_from_each_rank) {
  const ring r;
  for (const index_t count : {index_t{0}, index_t{3}, large}) {
    const buffer<int> x(rt, iota(count));
    for (int root = 0; root < r.size; ++root) {
      add(x, r.rank == root ? 1 : 1000);
      r.world.broadcast(x, root);
    }
    EXPECT_TRUE(x.to_vector() == iota(count, r.size));
  }
}

/// Associative, and not commutative.
struct numeral {
  int value;
  int scale;
};
struct append {
  numeral operator()(const numeral& a, const numeral& b) const {
    return {.value = a.value * b.scale + b.value, .scale = a.scale * b.scale};
  }
};

BACKEND_TEST(collectives, reduce_each_index_in_the_order_of_the_ranks) {
  const ring r;
  const buffer<int> mine(rt, iota(large, r.rank));
  const buffer<int> least(rt, large, no_init);
  r.world.all_reduce(mine, least, minimum{});
  EXPECT_TRUE(least.to_vector() == iota(large));
  EXPECT_TRUE(mine.to_vector() == iota(large, r.rank));

  const scalar<double> total(rt, r.rank + 1);
  r.world.all_reduce(total, plus{});
  EXPECT_EQ(total.get(), r.size * (r.size + 1) / 2.0);

  const buffer<numeral> digits(rt, std::vector<numeral>(large, {.value = r.rank + 1, .scale = 10}));
  r.world.all_reduce(digits, append{});
  int expected = 0;
  for (int rank = 0; rank < r.size; ++rank) expected = 10 * expected + rank + 1;
  EXPECT_TRUE(std::ranges::all_of(digits.to_vector(), [&](const numeral& each) { return each.value == expected; }));
}

BACKEND_TEST(collectives, gather_from_other_data_or_in_place) {
  const ring r;
  const buffer<int> ranks(rt, r.size, no_init);
  r.world.all_gather(scalar<int>(rt, r.rank), ranks);
  EXPECT_EQ(ranks.to_vector(), iota(r.size));

  const buffer<int> all(rt, large * r.size);
  const buffer<int> own = all.slice(large * r.rank, large);
  copy(buffer<int>(rt, iota(large, static_cast<int>(large) * r.rank)), own);
  r.world.all_gather(own, all);
  EXPECT_TRUE(all.to_vector() == iota(large * r.size));
}

GATED_TEST(collectives, match_as_submitted_whichever_is_ready_first) {
  const ring r;
  const gate late(on);
  const std::array x{buffer<int>(rt, iota(1, 1)), buffer<int>(rt, iota(1, 100))};
  late.hold(x.at(static_cast<std::size_t>(r.rank % 2)));
  for (const buffer<int>& each : x) r.world.all_reduce(each, plus{});
  const scalar<int> passed(rt, r.rank);
  r.world.exchange(passed, r.next, passed, r.previous);
  EXPECT_EQ(passed.get(), r.previous);
  EXPECT_TRUE(late.is_shut());
  late.open();
  EXPECT_EQ(x[0].to_vector()[0], r.size);
  EXPECT_EQ(x[1].to_vector()[0], 100 * r.size);
}

BACKEND_TEST(collectives, fail_on_every_rank_if_the_ranks_disagree) {
  const ring r;
  const auto fails = [&](index_t count, const std::function<void(const buffer<int>&)>& call, const char* why) {
    const runtime own = make_runtime(on);
    const error_log handled(own);
    const buffer<int> x(own, count);
    call(x);
    const testing::AssertionResult thrown = throws([&] { own.wait(); }, {why});
    // A call that writes nothing spoils nothing, so its failure goes to the handler.
    return handled.texts().empty() ? thrown : holds(handled.texts().front(), why);
  };
  const bool is_first = r.rank == 0;
  EXPECT_TRUE(fails(is_first ? 2 : 3, [&](const auto& x) { r.world.all_reduce(x, plus{}); }, "run from 8 to 12"));
  EXPECT_TRUE(fails(is_first ? 0 : 3, [&](const auto& x) { r.world.broadcast(x, 1); }, "run from 0 to 12"));
  EXPECT_TRUE(fails(2, [&](const auto& x) { r.world.broadcast(x, is_first ? 1 : 0); }, "roots run from 0 to 1"));
  EXPECT_TRUE(fails(
      2, [&](const auto& x) { is_first ? r.world.broadcast(x, 1) : r.world.all_reduce(x, plus{}); },
      "some ranks call broadcast, and others all_reduce"));
  const scalar<int> count(rt, 1);
  r.world.all_reduce(count, plus{});
  EXPECT_EQ(count.get(), r.size);
}

BACKEND_TEST(collectives, refuse_sizes_that_do_not_fit) {
  const ring r;
  const buffer<int> two(rt, 2);
  const buffer<int> three(rt, 3);
  EXPECT_TRUE(throws([&] { r.world.all_reduce(two, three, plus{}); }, {"the source has 2 elements, the result 3"}));
  EXPECT_TRUE(throws([&] { r.world.all_gather(two, three); }, {"give 8 bytes each, and the result has 12"}));
  EXPECT_TRUE(throws([&] { r.world.broadcast(two, -7); }, {"there is no rank -7"}));
}

BACKEND_TEST(collectives, work_on_a_part_of_the_ranks) {
  const ring r;
  MPI_Comm alike = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, r.rank % 2, 0, &alike);
  const mpi::communicator half(alike);
  MPI_Comm_free(&alike);
  const scalar<int> count(rt, 1);
  half.all_reduce(count, plus{});
  EXPECT_EQ(half.rank(), r.rank / 2);
  EXPECT_EQ(count.get(), (r.size + 1 - r.rank % 2) / 2);
}

}  // namespace
}  // namespace sluice::test
