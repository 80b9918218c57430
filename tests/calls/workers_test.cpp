// Stream calls on their way through the runtime: batches, recordings and the objects of lanes. They need no GPU.
#include <latch>
#include <thread>

#include "calls/posing_backend.hpp"
#include "support/gate.hpp"

namespace sluice::test {
namespace {

using detail::stream_handle;

void mix_on_stream(stream_handle /*stream*/, const int* from, int* to, int salt) { *to = mixed(*to, *from, salt); }

/// Counts in `x`, and first calls `then`, if there is one.
void count_with(const buffer<int>& x, const std::function<void()>& then = {}) {
  const auto count = [](stream_handle, int* value, const std::function<void()>& first) {
    if (first) first();
    ++*value;
  };
  on_stream(count, x, then);
}

/// Batches are made only of calls that have been timed. Returns the count so far.
int warm_up(const buffer<int>& x) {
  constexpr int calls = 50;
  for (int i = 0; i < calls; ++i) {
    count_with(x);
    x.wait();
  }
  return calls;
}

TEST(stream_calls, give_the_serial_result_in_batches_and_replays) {
  index_t replayed = 0;
  for (unsigned seed = 0; seed < 12; ++seed) {
    const runtime rt = make_posing_runtime(
        {.lanes = 1 + static_cast<int>(seed % 3), .shuffle = seed % 2 == 0 ? std::optional(seed) : std::nullopt});
    on_threads(3, [&](int thread) {
      std::array<buffer<int>, 3> x{buffer<int>(rt, 1), buffer<int>(rt, 1), buffer<int>(rt, 1)};
      std::array<int, 3> expected{};
      for (int step = 0; step < 1200; ++step) {
        const int salt = seed % 4 == 3 ? step : step / 500;
        thread == 0 ? on_stream(mix_on_stream, x[0], x[1], salt)
                    : on_stream(recordable(mix_on_stream), x[0], x[1], salt);
        copy(x[1], x[2]);
        on_stream(recordable(mix_on_stream), x[2], x[0], 5);
        expected[2] = expected[1] = mixed(expected[1], expected[0], salt);
        expected[0] = mixed(expected[0], expected[2], 5);
        std::swap(x[0], x[1]);
        std::swap(expected[0], expected[1]);
        if (thread == 2 && step % 3 == 0) ASSERT_EQ(x[0].to_vector()[0], expected[0]);
      }
      EXPECT_EQ(x[0].to_vector()[0], expected[0]);
    });
    replayed += rt.stats().replayed_tasks;
  }
  EXPECT_GT(replayed, 10'000);
}

TEST(stream_calls, that_block_in_a_batch_let_those_before_them_end) {
  const runtime rt = make_posing_runtime();
  const buffer<int> x(rt, 1);
  const buffer<int> early(rt, 1);
  const int before = warm_up(x);
  for (int i = 0; i < 50; ++i) copy(x, early), rt.wait();
  const gate start;
  const gate middle;
  start.hold(x);
  count_with(x);
  copy(x, early);
  count_with(x, middle.passage());
  count_with(x);
  static_cast<void>(rt.stats());
  start.open();
  EXPECT_EQ(early.to_vector()[0], before + 1);
  EXPECT_TRUE(middle.is_shut());
  middle.open();
  EXPECT_EQ(x.to_vector()[0], before + 3);
}

TEST(stream_calls, may_wait_in_a_batch_on_the_only_lane) {
  const runtime rt = make_posing_runtime({.lanes = 1});
  const buffer<int> x(rt, 1);
  const buffer<int> other(rt, 1);
  const int before = warm_up(x);
  const gate start;
  start.hold(x);
  for (int i = 0; i < 40; ++i) {
    count_with(x);
    count_with(x, [=] {
      fill(other, i);
      EXPECT_EQ(other.to_vector()[0], i);
    });
  }
  start.open();
  EXPECT_EQ(x.to_vector()[0], before + 80);
}

TEST(stream_calls, that_fail_in_a_batch_spoil_only_what_follows) {
  const runtime rt = make_posing_runtime();
  const buffer<int> x(rt, 1);
  const buffer<int> early(rt, 1);
  const int before = warm_up(x);
  const gate start;
  start.hold(x);
  count_with(x);
  copy(x, early);
  count_with(x, [] { throw std::runtime_error("planned"); });
  count_with(x, [] { ADD_FAILURE() << "it ran on spoiled data"; });
  start.open();
  EXPECT_TRUE(throws([&] { x.wait(); }, {"planned"}));
  EXPECT_EQ(early.to_vector()[0], before + 1);
}

struct census {
  std::atomic<int> made = 0;
  std::atomic<int> live = 0;
};

struct handle {
  explicit handle(census& in) : counts(in) {
    ++counts.made;
    ++counts.live;
  }
  handle(const handle&) = delete;
  handle& operator=(const handle&) = delete;
  ~handle() { --counts.live; }

  census& counts;
  bool is_in_use = false;
};

TEST(per_lane, gives_calls_that_overlap_an_object_each_until_the_runtime_ends) {
  census counts;
  {
    const runtime rt = make_posing_runtime({.lanes = 2});
    const auto handles = per_lane<handle>([&counts] { return handle(counts); });
    std::latch both(2);
    for (int i = 0; i < 200; ++i) {
      const auto use = [&both, i](stream_handle, handle& mine, int* /*data*/) {
        EXPECT_FALSE(std::exchange(mine.is_in_use, true));
        if (i < 2) both.arrive_and_wait();
        mine.is_in_use = false;
      };
      on_stream(use, handles, buffer<int>(rt, 1, no_init));
    }
    rt.wait();
    EXPECT_EQ(counts.live, 2);
  }
  EXPECT_EQ(counts.made, 2);
  EXPECT_EQ(counts.live, 0);
}

int seven() { return 7; }
int eight() { return 8; }

TEST(per_lane, shares_objects_by_maker_and_runtime) {
  for (int round = 0; round < 2; ++round) {
    const runtime rt = make_posing_runtime({.lanes = 1});
    const buffer<int> x(rt, 1);
    const auto count = [](stream_handle, auto& calls, auto out) { out[0] = ++calls; };
    const auto last_count = [&](const auto& make_argument) {
      for (int i = 0; i < 3; ++i) on_stream(count, make_argument(), x);
      return x.to_vector()[0];
    };
    EXPECT_EQ(last_count([] { return per_lane<int>(); }), 3);
    EXPECT_EQ(last_count([] { return per_lane<int>([] { return 100; }); }), 103);
    EXPECT_EQ(last_count([] { return per_lane<int>(seven); }), 10);
    EXPECT_EQ(last_count([] { return per_lane<int>(eight); }), 11);
    EXPECT_EQ(last_count([&] { return per_lane<int>([round] { return round; }); }), round + 1);
  }
}

TEST(per_lane, fails_the_task_whose_object_cannot_be_made_and_tries_again) {
  const runtime rt = make_posing_runtime({.lanes = 1});
  const auto numbers =
      per_lane<int>([tries = 0]() mutable { return ++tries == 1 ? throw std::runtime_error("planned") : tries; });
  const auto note = [](stream_handle, int& number, int* out) { *out = number; };
  const buffer<int> x(rt, 1);
  on_stream(note, numbers, x);
  EXPECT_TRUE(throws([&] { x.wait(); }, {line(__LINE__ - 1), "planned"}));
  on_stream(note, numbers, discard(x));
  EXPECT_EQ(x.to_vector()[0], 2);
}

TEST(per_lane, keeps_the_object_of_a_call_that_waits_from_others) {
  census counts;
  const runtime rt = make_posing_runtime({.lanes = 1});
  const auto handles = per_lane<handle>([&counts] { return handle(counts); });
  const auto outer = [&](stream_handle, handle& mine, int* out) {
    const buffer<int> is_other(rt, 1);
    on_stream([first = &mine](stream_handle, handle& its, int* is) { *is = &its != first ? 1 : 0; }, handles, is_other);
    *out = is_other.to_vector()[0];
  };
  const buffer<int> x(rt, 1);
  on_stream(outer, handles, x);
  EXPECT_EQ(x.to_vector()[0], 1);
}

TEST(per_lane, keeps_replays_off_the_lane_of_a_call_that_waits) {
  const runtime rt = make_posing_runtime({.lanes = 1, .shuffle = 1});
  const buffer<int> x(rt, 1);
  const auto count_replays_in_a_loop = [&] {
    const index_t before = rt.stats().replays;
    for (int i = 0; i < 2400; ++i) on_stream(recordable(mix_on_stream), x, x, 1);
    x.wait();
    return rt.stats().replays - before;
  };
  EXPECT_GT(count_replays_in_a_loop(), 0);
  on_stream([&](stream_handle) { EXPECT_EQ(count_replays_in_a_loop(), 0); }, token(rt));
  rt.wait();
}

TEST(stream_scratch, lasts_for_a_stream_call_and_is_refused_elsewhere) {
  const runtime rt = make_posing_runtime();
  const buffer<int> x(rt, 1);
  const auto through_scratch = [](stream_handle, int* out) {
    auto* first = static_cast<int*>(stream_scratch(sizeof(int)));
    auto* second = static_cast<int*>(stream_scratch(sizeof(int)));
    *first = 3;
    *second = 4;
    *out = *first * *second;
  };
  on_stream(through_scratch, x);
  EXPECT_EQ(x.to_vector()[0], 12);
  EXPECT_TRUE(throws([] { (void)stream_scratch(1); }, {line(__LINE__), "only inside on_stream"}));
  on_stream([](stream_handle, int*) { (void)stream_scratch(-1); }, x);
  EXPECT_TRUE(throws([&] { x.wait(); }, {"-1 is negative"}));
}

}  // namespace
}  // namespace sluice::test
