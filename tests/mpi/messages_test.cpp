// Sends and receives.
#include <algorithm>
#include <random>
#include <sluice/loop.hpp>

#include "diagnose/reporting.hpp"
#include "features/mpi/traffic.hpp"
#include "mpi/world.hpp"

namespace sluice::test {
namespace {

BACKEND_TEST(messages, carry_buffers_slices_and_scalars_in_task_order) {
  const ring r;
  for (const index_t count : {index_t{0}, index_t{1}, large, detail::tuning::largest_pinned_message / 4 + 1}) {
    const buffer<int> out(rt, iota(count + 2, r.rank));
    const buffer<int> in(rt, count + 2);
    add(out, 10);
    r.world.send(out.slice(1, count), r.next);
    add(out, 1000);
    r.world.receive(in.slice(2, count), r.previous);
    add(in.slice(2, count), 100);
    EXPECT_TRUE(in.slice(2, count).to_vector() == iota(count, r.previous + 111));
    EXPECT_EQ(in.slice(0, 2).to_vector(), (std::vector{0, 0}));
  }
  const scalar<double> mine(rt, r.rank + 0.5);
  const scalar<double> theirs(rt);
  r.world.exchange(mine, r.next, theirs, r.previous);
  EXPECT_EQ(theirs.get(), r.previous + 0.5);
}

// The ranks tile a torus. Columns go first, and then whole rows, which brings the corners too.
BACKEND_TEST(messages, exchange_halos_in_two_dimensions) {
  const ring r;
  const int across = r.size % 2 == 0 ? 2 : 1;
  const int down = r.size / across;
  const auto rank_at = [&](int rows, int cols) {
    return (r.rank / across + rows + down) % down * across + (r.rank + cols + across) % across;
  };
  for (const index_t n : {1, 5, 300}) {
    const auto value_at = [&](index_t i, index_t j) {
      const index_t row = (r.rank / across * n + i - 1 + down * n) % (down * n);
      return static_cast<int>(row * across * n + (r.rank % across * n + j - 1 + across * n) % (across * n));
    };
    const auto square_from = [&](index_t first, index_t side) {
      std::vector<int> values(static_cast<std::size_t>(side * side));
      for (index_t k = 0; int& each : values) {
        each = value_at(first + k / side, first + k % side);
        ++k;
      }
      return values;
    };
    const std::vector<int> own = square_from(1, n);
    const std::vector<int> expected = square_from(0, n + 2);
    const buffer<int, 2> u(rt, {n + 2, n + 2});
    copy(own, u.block({1, n + 1}, {1, n + 1}));
    const auto column = [&](index_t j) { return u.block({1, n + 1}, {j, j + 1}); };
    r.world.exchange(column(n), rank_at(0, 1), column(0), rank_at(0, -1));
    r.world.exchange(column(1), rank_at(0, -1), column(n + 1), rank_at(0, 1));
    r.world.exchange(u.slice(n, 1), rank_at(1, 0), u.slice(0, 1), rank_at(-1, 0));
    r.world.exchange(u.slice(1, 1), rank_at(-1, 0), u.slice(n + 1, 1), rank_at(1, 0));
    EXPECT_TRUE(u.to_vector() == expected) << n;
  }
}

BACKEND_TEST(messages, pair_blocks_with_any_data_of_their_size) {
  const ring r;
  const auto out = buffer<int>(rt, iota(6, 10 * r.rank)).reshape(3, 2);
  const buffer<int> in(rt, 3);
  r.world.send(out.block({0, 3}, {1, 2}), r.next);
  r.world.receive(in, r.previous);
  EXPECT_EQ(in.to_vector(), (std::vector{10 * r.previous + 1, 10 * r.previous + 3, 10 * r.previous + 5}));
  r.world.broadcast(out.block({0, 3}, {0, 1}), 0);
  EXPECT_EQ(out.to_vector(), (std::vector{0, 10 * r.rank + 1, 2, 10 * r.rank + 3, 4, 10 * r.rank + 5}));
}

BACKEND_TEST(messages, carry_borrowed_memory) {
  const ring r;
  const std::vector<int> out = iota(large, r.rank);
  std::vector<int> in(out.size());
  {
    const auto lent_out = borrow(rt, out);
    const auto lent_in = borrow(rt, in);
    add(lent_in, 7);
    r.world.exchange(lent_out, r.next, lent_in, r.previous);
    add(lent_in, 1);
    r.world.exchange(lent_in, r.previous, lent_in, r.next);
  }
  EXPECT_TRUE(in == iota(large, r.rank + 1));
}

GATED_TEST(messages, match_as_submitted_whichever_is_ready_first) {
  const ring r;
  const gate first_send(on);
  const gate second_receive(on);
  std::vector<buffer<int>> out;
  std::vector<buffer<int>> in;
  for (int k = 0; k < 3; ++k) {
    out.emplace_back(rt, iota(5, 100 * k + r.rank));
    in.emplace_back(rt, 5);
  }
  first_send.hold(out[0]);
  second_receive.hold(in[1]);
  for (const buffer<int>& each : out) r.world.send(each, r.next);
  for (const buffer<int>& each : in) r.world.receive(each, r.previous);
  EXPECT_EQ(in[2].to_vector(), iota(5, 200 + r.previous));
  EXPECT_TRUE(first_send.is_shut() && second_receive.is_shut());
  meet();
  first_send.open();
  second_receive.open();
  EXPECT_EQ(in[0].to_vector(), iota(5, r.previous));
  EXPECT_EQ(in[1].to_vector(), iota(5, 100 + r.previous));
}

SLUICE_TEST_ON(messages, stay_in_order_when_more_than_all_tags_pass_one, target::cpu) {
  const ring r;
  const runtime roomy = make_runtime(on, {.pending_limit = 1 << 20});
  const auto count = static_cast<index_t>(detail::tuning::message_tags) + 50;
  const buffer<int> data(roomy, r.rank == 0 ? iota(count) : std::vector<int>(static_cast<std::size_t>(count)));
  const gate first;
  if (r.rank == 0) {
    first.hold(data.slice(0, 1));
    for (index_t k = 0; k < count; ++k) r.world.send(data.slice(k, 1), 1);
  } else if (r.rank == 1) {
    for (index_t k = 0; k < count; ++k) r.world.receive(data.slice(k, 1), 0);
    data.slice(count - 51, 1).wait();
  }
  meet();
  first.open();
  if (r.rank == 1) EXPECT_TRUE(data.to_vector() == iota(count));
  roomy.wait();
}

BACKEND_TEST(messages, hold_up_nothing_while_they_are_pending) {
  const ring r;
  const runtime narrow = make_runtime(on, {.lanes = 1});
  constexpr int count = 200;
  const buffer<int> in(narrow, count);
  buffer<int> a(narrow, 64);
  buffer<int> b(narrow, 64);
  for (int k = 0; k < count; ++k) {
    r.world.receive(in.slice(k, 1), r.previous);
    add(in.slice(k, 1), 1);
    assign_plus(b, a, 1);
    a.swap(b);
  }
  on_host([](int* values) { values[0] += 1; }, a);
  EXPECT_EQ(a.to_vector()[0], count + 1);
  EXPECT_LT(narrow.stats().host_threads, 10);
  meet();
  const buffer<int> out(narrow, iota(count));
  for (int k = 0; k < count; ++k) r.world.send(out.slice(k, 1), r.next);
  EXPECT_EQ(in.to_vector(), iota(count, 1));
  narrow.wait();
}

BACKEND_TEST(messages, may_be_sent_from_the_data_that_is_then_received_into) {
  const ring r;
  const buffer<int> x(rt, iota(large, r.rank));
  r.world.send(x, r.next);
  r.world.receive(x, r.previous);
  EXPECT_TRUE(x.to_vector() == iota(large, r.previous));
  r.world.exchange(x.slice(0, large - 5), r.previous, x.slice(5, large - 5), r.next);
  EXPECT_TRUE(x.slice(5, large - 5).to_vector() == iota(large - 5, r.rank));
}

BACKEND_TEST(messages, leave_their_sender_before_the_receiver_has_any_task) {
  const ring r;
  const buffer<int> x(rt, iota(large, r.rank));
  if (r.rank == 0) r.world.send(x, 1);
  x.wait();
  meet();
  if (r.rank == 1) r.world.receive(x, 0);
  EXPECT_TRUE(x.to_vector() == iota(large, r.rank == 1 ? 0 : r.rank));
}

TEST(early_messages, wait_by_their_own_size_until_much_has_been_taken_in) {
  namespace tuning = detail::tuning;
  const detail::clock::time_point seen = detail::clock::now();
  detail::mpi::traffic all;
  all.last_taken_early = seen;
  all.early_bytes = tuning::much_early;
  EXPECT_EQ(all.time_to_take(seen, 3 * tuning::mib), seen + tuning::idle_poll + 3 * tuning::early_message_delay);
  ++all.early_bytes;
  EXPECT_EQ(all.time_to_take(seen, 3 * tuning::mib), seen + tuning::stall_timeout);
}

BACKEND_TEST(messages, are_refused_in_a_body) {
  const ring r;
  const buffer<int> x(rt, 1);
  on_host([&](int* /*written*/) { r.world.send(buffer<int>(rt, 1), r.next); }, x);
  EXPECT_TRUE(throws([&] { x.wait(); }, {"send at ", "a task's body cannot submit a message"}));
}

BACKEND_TEST(messages, go_to_their_own_rank_or_to_none) {
  const ring r;
  const buffer<int> out(rt, iota(large));
  const buffer<int> in(rt, large);
  r.world.exchange(out, MPI_PROC_NULL, in, MPI_PROC_NULL);
  EXPECT_EQ(in.to_vector().back(), 0);
  r.world.receive(in, r.rank);
  r.world.send(out, r.rank);
  EXPECT_TRUE(in.to_vector() == iota(large));
}

BACKEND_TEST(messages, of_the_wrong_size_spoil_the_data_and_keep_the_order) {
  const ring r;
  for (const auto& [sent, room] : {std::pair<index_t, index_t>{3, 4}, {4, 3}, {large, 1}, {0, 1}}) {
    const buffer<int> in(rt, room);
    r.world.send(buffer<int>(rt, sent), r.next);
    r.world.receive(in, r.previous);
    const std::string at = line(__LINE__ - 1);
    EXPECT_TRUE(throws([&] { in.wait(); }, {"receive at ", at, "sent " + std::to_string(4 * sent) + " bytes",
                                            "the data has " + std::to_string(4 * room)}));
    r.world.exchange(buffer<int>(rt, iota(room, 9)), r.next, in, r.previous);
    EXPECT_EQ(in.to_vector(), iota(room, 9));
  }
}

BACKEND_TEST(messages, are_refused_whole_for_a_bad_argument) {
  const ring r;
  const buffer<int> x(rt, iota(4, r.rank));
  const buffer<int> foreign(make_runtime(target::cpu), 4);
  const scalar<bool> done(rt);
  EXPECT_TRUE(throws([&] { r.world.send(x, r.size); }, {"send at ", line(__LINE__), "there is no rank"}));
  EXPECT_TRUE(throws([&] { r.world.receive(x, MPI_ANY_SOURCE); }, {"there is no rank"}));
  EXPECT_TRUE(throws([&] { r.world.exchange(x, r.next, x, r.size); }, {"there is no rank"}));
  EXPECT_TRUE(throws([&] { r.world.exchange(x, r.next, foreign, r.previous); }, {"runtime"}));
  EXPECT_TRUE(throws([&] { repeat_until(done, 3, [&] { r.world.send(x, r.next); }); },
                     {"send at", "is carried out by the host"}));
  EXPECT_TRUE(throws([] { mpi::communicator{MPI_COMM_NULL}; }, {"MPI_COMM_NULL"}));
  r.world.exchange(x, r.next, x, r.previous);
  EXPECT_EQ(x.to_vector(), iota(4, r.previous));
}

BACKEND_TEST(messages, of_many_threads_and_of_the_program_itself_stay_apart) {
  const std::array<ring, 3> rings;
  int own = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&own, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  on_threads(3, [&](int thread) {
    const ring& r = rings.at(static_cast<std::size_t>(thread));
    const buffer<int> x(rt, iota(8, 1000 * thread + r.rank));
    for (int step = 0; step < 20 * r.size; ++step) {
      r.world.exchange(x, r.next, x, r.previous);
      add(x, 1);
    }
    EXPECT_EQ(x.to_vector(), iota(8, 1000 * thread + r.rank + 20 * r.size));
  });
  MPI_Send(&rings[0].rank, 1, MPI_INT, rings[0].next, 1, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(own, rings[0].previous);
}

BACKEND_TEST(messages, outlive_their_communicator_and_their_handles) {
  const buffer<int> in(rt, large);
  const gate late;
  int previous = 0;
  {
    const ring r;
    const buffer<int> out(rt, iota(large, r.rank));
    late.hold(out);
    r.world.exchange(out, r.next, in, r.previous);
    previous = r.previous;
  }
  late.open();
  EXPECT_TRUE(in.to_vector() == iota(large, previous));
}

BACKEND_TEST(messages, are_known_to_reports_and_checks) {
  const ring r;
  const runtime watched = make_runtime(on, {.report = true, .check = true});
  const error_log complaints(watched);
  const buffer<int> in(watched, large, no_init);
  r.world.exchange(buffer<int>(watched, iota(large)), r.next, in, r.previous);
  const std::string at = line(__LINE__ - 1);
  EXPECT_TRUE(in.to_vector() == iota(large));
  watched.wait();
  EXPECT_EQ(complaints.texts(), std::vector<std::string>{});
  EXPECT_TRUE(holds(watched.report(), "exchange at " + at));

  r.world.exchange(buffer<int>(watched, large, no_init), r.next, in, r.previous);
  watched.wait();
  ASSERT_EQ(complaints.texts().size(), 1);
  EXPECT_TRUE(holds(complaints.texts()[0], "no task has written"));
}

/// What every rank's buffer should hold.
class all_ranks {
 public:
  all_ranks(int count, index_t size) : values_(static_cast<std::size_t>(count)) {
    for (int rank = 0; rank < count; ++rank) of(rank) = iota(size, 1000 * rank);
  }

  std::vector<int>& of(int rank) { return values_[static_cast<std::size_t>(rank)]; }
  int* at(int rank, index_t offset) { return of(rank).data() + offset; }

  void copy(int from, index_t here, int to, index_t there, index_t length) {
    std::memmove(at(to, there), at(from, here), static_cast<std::size_t>(length) * sizeof(int));
  }

  void broadcast(int root, index_t offset, index_t length) {
    for (int rank = 0; std::cmp_less(rank, values_.size()); ++rank) copy(root, offset, rank, offset, length);
  }

  void keep_largest(index_t offset, index_t length) {
    for (const std::vector<int>& each : values_) {
      for (index_t i = offset; i < offset + length; ++i) *at(0, i) = std::max(*at(0, i), *(each.data() + i));
    }
    broadcast(0, offset, length);
  }

 private:
  std::vector<std::vector<int>> values_;
};

/// Every rank draws the same program, submits its own part, and works out all parts in order on the host.
void run_random_exchanges(target on, unsigned seed) {
  const ring r;
  std::mt19937 random(seed);
  const auto below = [&](index_t limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
  const runtime rt = make_runtime(on, {.lanes = 1 + below(4),
                                       .pending_limit = below(2) == 0 ? 8 : 32768,
                                       .check = below(8) == 0,
                                       .shuffle = below(2) == 0 ? std::optional(seed) : std::nullopt});
  const index_t unit = below(3) == 0 ? 3000 : 2;
  constexpr int units = 8;
  all_ranks expected(r.size, units * unit);
  const buffer<int> x(rt, iota(units * unit, 1000 * r.rank));

  for (int step = 0; step < 200; ++step) {
    const index_t length = (1 + below(3)) * unit;
    const index_t here = below(units - 2) * unit;
    const index_t there = below(units - 2) * unit;
    const int from = below(r.size);
    const int to = below(r.size);
    const int kind = below(8);
    if (kind < 3) {
      if (r.rank == from) add(x.slice(here, length), step);
      std::for_each_n(expected.at(from, here), length, [&](int& each) { each += step; });
    } else if (kind < 6) {
      if (r.rank == from) r.world.send(x.slice(here, length), to);
      if (r.rank == to) r.world.receive(x.slice(there, length), from);
      expected.copy(from, here, to, there, length);
    } else if (kind == 6) {
      r.world.broadcast(x.slice(here, length), from);
      expected.broadcast(from, here, length);
    } else {
      r.world.all_reduce(x.slice(here, length), maximum{});
      expected.keep_largest(here, length);
    }
  }
  EXPECT_TRUE(x.to_vector() == expected.of(r.rank)) << "seed " << seed;
  rt.wait();
}

BACKEND_TEST(messages, in_random_programs_give_the_serial_result) {
  for (unsigned seed = 1; seed <= random_programs(20); ++seed) run_random_exchanges(on, seed);
}

}  // namespace
}  // namespace sluice::test
