// The options `check` and `shuffle`.
#include <set>
#include <sluice/loop/repeat_until.hpp>

#include "api/start.hpp"
#include "diagnose/reporting.hpp"
#include "support/gate.hpp"
#include "support/wrapped_backend.hpp"

namespace sluice::test {
namespace {

struct scribble {
  SLUICE_FN void operator()(index_t i, int* x) const { x[i] = -1; }
};

struct scribble_past_const {
  SLUICE_FN void operator()(index_t i, view<const int> x) const { const_cast<int&>(x[i]) = -2; }
};

struct look {
  SLUICE_FN void operator()(index_t /*i*/, view<const int> /*x*/) const {}
};

/// Runs `program` with its flaw and mended. It returns how the complaint starts.
void expect_complaint(target on, const std::function<std::string(const runtime&, bool is_mended)>& program) {
  for (const bool is_mended : {false, true}) {
    const runtime own = make_runtime(on, {.check = true});
    const error_log log(own);
    const std::string start = program(own, is_mended);
    own.wait();
    ASSERT_EQ(log.texts().size(), is_mended ? 0U : 1U) << testing::PrintToString(log.texts());
    if (!is_mended) EXPECT_TRUE(holds(log.texts().front(), "sluice: " + start));
  }
}

const std::string changed_const = " changed data that it declared only to read";

BACKEND_TEST(check, finds_a_write_through_const_once_for_its_line) {
  expect_complaint(on, [](const runtime& own, bool is_mended) {
    const task_name named("relax");
    for (int k = 0; k < 3; ++k) {
      const buffer<int> x(own, 1000);
      is_mended ? for_each(range(600, 601), scribble{}, x) : for_each(range(600, 601), scribble{}, reads(x));
    }
    return "for_each \"relax\" at " + line(__LINE__ - 2) + changed_const + ", within bytes 2304 to 2560 of 4000";
  });
}

BACKEND_TEST(check, finds_a_write_through_const_on_the_host_and_in_a_loop) {
  expect_complaint(on, [](const runtime& own, bool is_mended) {
    const buffer<int> x(own, 10);
    on_host([is_mended](const int* values) { const_cast<int*>(values)[3] = is_mended ? 0 : 1; }, x);
    return "on_host at " + line(__LINE__ - 1) + changed_const;
  });
  expect_complaint(on, [](const runtime& own, bool is_mended) {
    const buffer<int> x(own, 10);
    const scalar<bool> done(own);
    const auto steps = repeat_until(done, 50, [&] {
      add(x, 1);
      test_reached(x, 7, done);
      for_each(range(1, is_mended ? 1 : 2), scribble_past_const{}, x);
    });
    EXPECT_EQ(steps.get(), 7);
    return "for_each at " + line(__LINE__ - 3) + changed_const;
  });
}

BACKEND_TEST(check, says_when_another_task_may_be_the_writer) {
  for (const bool is_watched : {false, true}) {
    const runtime own = make_runtime(on, {.check = true});
    const error_log log(own);
    const buffer<int> x(own, 10);
    const gate begun;
    const gate written;
    if (is_watched) {
      on_host([&](const int* /*values*/) { begun.open(), written.passage()(); }, x);
      begun.passage()();
    }
    on_host([&](const int* values) { const_cast<int*>(values)[3] = 1, written.open(); }, x);
    own.wait();
    // Where each task gets its own copy of the data, only the writer's changes.
    ASSERT_FALSE(log.texts().empty());
    for (const std::string& text : log.texts()) {
      EXPECT_EQ(static_cast<bool>(holds(text, "unless a task that ran beside it did")), is_watched) << text;
    }
  }
}

BACKEND_TEST(check, finds_a_read_of_memory_that_no_task_wrote) {
  expect_complaint(on, [](const runtime& own, bool is_mended) {
    const buffer<int> x(own, 100, no_init);
    const std::string made = "bytes 240 to 400 of data made with no_init at " + line(__LINE__ - 1);
    fill(x.slice(0, is_mended ? 100 : 60), 1);
    for_each(100, look{}, x.clone());
    return "for_each at " + line(__LINE__ - 1) + " reads memory that no task has written: " + made;
  });
  expect_complaint(on, [](const runtime& own, bool is_mended) {
    const buffer<int> x(own, 100'000, no_init);
    if (is_mended) on_host([](std::span<int> values) { std::ranges::fill(values, 1); }, x);
    EXPECT_EQ(x.to_vector().size(), 100'000U);
    return "to_vector at " + line(__LINE__ - 1) + " reads memory";
  });
}

BACKEND_TEST(check, finds_a_borrow_changed_behind_its_back) {
  expect_complaint(on, [](const runtime& own, bool is_mended) {
    std::vector<int> memory = iota(100);
    const auto lent = borrow(own, memory);
    add(lent, 1);
    is_mended ? lent.wait() : own.wait();
    memory[10] = 0;
    for_each(100, look{}, lent);
    return "for_each at " + line(__LINE__ - 1) + " finds that byte 40 of a borrow of 400 bytes was changed";
  });
  expect_complaint(on, [](const runtime& own, bool is_mended) {
    std::vector<int> memory = iota(100'000);
    const auto lent = borrow(own, memory);
    add(lent, 1);
    lent.slice(0, 50'000).wait();
    own.wait();
    memory[is_mended ? 49'999 : 50'000] = 0;
    lent.wait();
    return "wait at " + line(__LINE__ - 1) + " finds that byte 200000 ";
  });
}

BACKEND_TEST(check, lets_a_host_task_block_and_wait) {
  const runtime own = make_runtime(on, {.check = true});
  const buffer<int> x(own, 10);
  const buffer<int> y(own, 10);
  const gate held;
  held.hold(x);
  on_host([y] { add(y, y.to_vector()[0] + 3); }, also(x));
  EXPECT_EQ(y.to_vector()[0], 0);
  EXPECT_TRUE(held.is_shut());
  held.open();
  own.wait();
  EXPECT_EQ(y.to_vector()[0], 3);
}

/// Its device fails for good, and says so only when it is next asked, as a GPU does.
class faulting_backend final : public wrapped_backend {
 public:
  using wrapped_backend::wrapped_backend;

  void call_on_lane(detail::task& call) override {
    if (std::string_view(detail::name_text(call.name)) == "culprit") has_failed_ = true;
    wrapped_backend::call_on_lane(call);
  }
  void await_lane(lane_index lane) override {
    wrapped_backend::await_lane(lane);
    if (has_failed_) throw error("an illegal address");
  }

 private:
  std::atomic<bool> has_failed_ = false;
};

TEST(check, blames_a_device_fault_on_the_task_that_caused_it) {
  const runtime own =
      detail::start_runtime(std::make_unique<faulting_backend>(make_backend(target::staged, 8)), {.check = true});
  const error_log log(own);
  const buffer<int> x(own, 100);
  for (int k = 0; k < 100; ++k) {
    const task_name named(k == 37 ? "culprit" : "bystander");
    for_each(1, scribble{}, x.slice(k, 1));
  }
  const std::string at = line(__LINE__ - 2);
  const std::string blame = "the device failed in for_each \"culprit\" at " + at + ": an illegal address";
  EXPECT_TRUE(throws([&] { x.wait(); }, {blame}));
  EXPECT_TRUE(throws([&] { own.wait(); }, {blame}));
  EXPECT_EQ(log.texts(), std::vector<std::string>{});
}

/// Fails for the dispatcher, which still polls for the task before, while the culprit has the lane.
class early_faulting_backend final : public wrapped_backend {
 public:
  using wrapped_backend::wrapped_backend;

  [[nodiscard]] detail::backend_traits traits() const override {
    detail::backend_traits posed = wrapped_backend::traits();
    posed.is_polled = true;
    return posed;
  }
  void call_on_lane(detail::task& call) override {
    const std::string_view name = detail::name_text(call.name);
    if (name == "bystander") holds_until_ = detail::clock::now() + std::chrono::seconds(2);
    if (name != "culprit") return wrapped_backend::call_on_lane(call);
    has_failed_ = true;
    noticed_.passage()();
  }
  void await_lane(lane_index lane) override {
    if (has_failed_) throw error("an illegal address");
    wrapped_backend::await_lane(lane);
  }
  position reached(lane_index lane) override {
    if (has_failed_) throw error("an illegal address");
    return told_ = detail::clock::now() < holds_until_.load() ? told_ : wrapped_backend::reached(lane);
  }
  void settle() noexcept override {
    noticed_.open();
    wrapped_backend::settle();
  }

 private:
  std::atomic<bool> has_failed_ = false;
  std::atomic<detail::clock::time_point> holds_until_{};
  position told_ = 0;
  gate noticed_;
};

TEST(check, blames_the_same_task_if_the_dispatcher_meets_the_fault_first) {
  const runtime own =
      detail::start_runtime(std::make_unique<early_faulting_backend>(make_backend(target::staged, 1)), {.check = true});
  const error_log log(own);
  const buffer<int> x(own, 2, no_init);
  for (const std::string_view name : {"first", "bystander", "culprit"}) {
    const task_name named(name);
    for_each(1, scribble{}, x.slice(name == "culprit" ? 1 : 0, 1));
    if (name == "first") own.wait();
  }
  EXPECT_TRUE(throws([&] { x.wait(); }, {"the device failed in for_each \"culprit\" at " + line(__LINE__ - 3)}));
}

struct take_turn {
  SLUICE_FN void operator()(index_t /*i*/, int* order, int who) const { *order = *order * 10 + who; }
};

struct take_another_turn : take_turn {};

BACKEND_TEST(shuffle, shows_a_dependency_that_was_not_declared) {
  std::set<int> hidden;
  std::set<int> declared;
  for (unsigned seed = 1; seed <= 24; ++seed) {
    const runtime own = make_runtime(on, {.lanes = 1, .shuffle = seed * 2'654'435'761U});
    const buffer<int> x(own, 2);
    const gate held;
    held.hold(x);
    for_each(1, take_turn{}, reads(x.slice(0, 1)), 1);
    for_each(1, take_another_turn{}, reads(x.slice(0, 1)), 2);
    for_each(1, take_turn{}, x.slice(1, 1), 1);
    for_each(1, take_another_turn{}, x.slice(1, 1), 2);
    held.open();
    own.wait();
    hidden.insert(x.to_vector()[0]);
    declared.insert(x.to_vector()[1]);
  }
  EXPECT_EQ(hidden, (std::set{12, 21}));
  EXPECT_EQ(declared, std::set{12});
}

}  // namespace
}  // namespace sluice::test
