// For each finding: a program with that flaw gets it at that line, and the mended program does not.
#include <sluice/loop/repeat_until.hpp>
#include <thread>

#include "api/start.hpp"
#include "diagnose/profile/lineage.hpp"
#include "diagnose/reporting.hpp"
#include "support/gate.hpp"
#include "support/wrapped_backend.hpp"

namespace sluice::test {
namespace {

template <class Element>
struct add_from {
  SLUICE_FN void operator()(index_t i, view<Element> from, view<int> to) const { to[i] += from[i] + 1; }
};

struct count_up {
  SLUICE_FN void operator()(index_t i, view<int> x) const { x[i] += 1; }
};

struct double_into {
  SLUICE_FN void operator()(index_t i, view<const int> from, view<int> to, view<int> calls) const {
    to[i] = 2 * from[i];
    if (i == 0) calls[0] += 1;
  }
};

BACKEND_TEST(report, gives_time_and_tasks_by_line_and_name) {
  const runtime own = make_runtime(on, {.report = true});
  const buffer<int> x(own, 1000);
  for (const char* name : {"first", "second", "second"}) {
    const task_name named(name);
    on_host([] { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }, also(x));
  }
  const std::string at = line(__LINE__ - 2);
  for (int k = 0; k < 5; ++k) for_each(1000, count_up{}, x);
  const std::string kernel_at = line(__LINE__ - 1);
  own.wait();
  const std::string text = own.report();
  EXPECT_TRUE(holds(text, ": 9 tasks in"));
  EXPECT_TRUE(holds(text, "The device was busy for"));
  EXPECT_EQ(static_cast<bool>(holds(text, "the link for")), on != target::cpu);
  EXPECT_TRUE(holds(text, "ms         -         2         0         0  on_host \"second\" at " + at));
  EXPECT_TRUE(holds(text, "ms         -         1         0         0  on_host \"first\" at " + at));
  EXPECT_TRUE(holds(text, "s         -         -         5         0         0  for_each at " + kernel_at));
  EXPECT_TRUE(throws([&] { (void)rt.report(); }, {"SLUICE_REPORT=1"}));
}

BACKEND_TEST(report, counts_what_was_coalesced_and_replayed) {
  const runtime own = make_runtime(on, {.report = true, .shuffle = 1});
  const buffer<int> x(own, 1000);
  const gate held;
  held.hold(x);
  for (int k = 0; k < 20; ++k) assign_plus(x.slice(10 + k, 1), x.slice(0, 1), k);
  for (int k = 0; k < 2000; ++k) add(x, 1);
  held.open();
  own.wait();
  const runtime_stats totals = own.stats();
  EXPECT_GT(totals.coalesced_tasks, 0);
  EXPECT_GT(totals.replays, 0);
  const std::string text = own.report();
  EXPECT_TRUE(holds(text, std::to_string(totals.launches) + " launches: " + std::to_string(totals.coalesced_tasks) +
                              " tasks were coalesced"));
  EXPECT_TRUE(
      holds(text, std::to_string(totals.replayed_tasks) + " were replayed in " + std::to_string(totals.replays)));
}

BACKEND_TEST(report, finds_a_wait_inside_a_loop) {
  expect_finding(on, "A wait inside a loop: to_vector", [](const runtime& own, bool is_mended) {
    const buffer<int> x(own, 10);
    const scalar<bool> done(own);
    if (is_mended) repeat_until(done, 100, [&] { add(x, 1), test_reached(x, 20, done); });
    while (x.to_vector()[0] < 20) add(x, 1);
    return line(__LINE__ - 1);
  });
}

BACKEND_TEST(report, finds_a_borrow_that_ends_inside_a_loop) {
  expect_finding(on, "A wait inside a loop: the end of the borrow", [](const runtime& own, bool is_mended) {
    std::vector<int> memory(10);
    for (int loans = is_mended ? 1 : 20; loans > 0; --loans) {
      const auto lent = borrow(own, memory);
      for (int k = is_mended ? 20 : 1; k > 0; --k) add(lent, 1);
    }
    EXPECT_EQ(static_cast<bool>(holds(own.report(), "Cure: Borrow once")), !is_mended);
    return line(__LINE__ - 4);
  });
}

BACKEND_TEST(report, says_how_long_its_samples_took) {
  const runtime own = make_runtime(on, {.report = true});
  const buffer<int> x(own, 1 << 21, no_init);
  for (int k = 0; k < 16; ++k) for_each(1, count_up{}, x);
  own.wait();
  EXPECT_TRUE(holds(own.report(), "Sampling data for this report took "));
}

BACKEND_TEST(report, keeps_few_links_for_a_wait_after_many_slices) {
  const buffer<int> x(rt, 1000);
  detail::access whole;
  whole.memory = detail::region_of(x).memory;
  whole.bytes = {.begin = 0, .end = 1000};
  whole.mode = detail::access_mode::read;
  whole.only_observes = true;
  detail::lineage known;
  std::vector<detail::lineage::link> links;
  for (index_t k = 0; k < 1000; ++k) {
    detail::access slice;
    slice.memory = whole.memory;
    slice.bytes = {.begin = k, .end = k + 1};
    slice.mode = detail::access_mode::overwrite;
    known.enter(slice, {.by = static_cast<detail::task_number>(k + 1)});
    links.clear();
    known.find_links(whole, detail::parameter::plain_read, links);
    known.enter(whole, {});
    ASSERT_LE(links.size(), 257U);
    ASSERT_GE(links.size(), 1U);
  }
}

BACKEND_TEST(report, finds_a_parameter_that_lacks_const) {
  expect_finding(on, "A parameter that lacks const: for_each", [](const runtime& own, bool is_mended) {
    const buffer<int> table(own, iota(1000));
    for (int k = 0; k < 8; ++k) {
      const buffer<int> out(own, 1000);
      is_mended ? for_each(1000, add_from<const int>{}, table, out) : for_each(1000, add_from<int>{}, table, out);
    }
    return line(__LINE__ - 2);
  });
}

BACKEND_TEST(report, takes_no_writer_for_a_reader) {
  const runtime own = make_runtime(on, {.report = true});
  const buffer<int> from(own, iota(5000));
  const buffer<int> total(own, 5000);
  const buffer<int> same_each_time(own, 5000);
  for (int k = 0; k < 20; ++k) for_each(5000, add_from<const int>{}, from, total);
  for (int k = 0; k < 20; ++k) for_each(5000, double_into{}, from, same_each_time, buffer<int>(own, 1));
  EXPECT_EQ(total.to_vector()[4999], 20 * 5000);
  own.wait();
  const std::string text = own.report();
  EXPECT_FALSE(holds(text, "lacks const"));
  EXPECT_FALSE(holds(text, "A whole buffer"));
}

BACKEND_TEST(report, finds_a_whole_buffer_where_slices_would_overlap) {
  expect_finding(on, "A whole buffer where slices would overlap: for_each", [](const runtime& own, bool is_mended) {
    constexpr index_t part = 1001;
    const buffer<int> x(own, 6 * part);
    for (index_t first = 0; first < x.size(); first += part) {
      const range indices = is_mended ? range(0, part) : range(first, first + part);
      for_each(indices, count_up{}, is_mended ? x.slice(first, part) : x);
    }
    return line(__LINE__ - 2);
  });
}

SLUICE_TEST_ON(report, finds_pageable_copies, target::staged, target::cuda) {
  expect_finding(on, "Pageable copies: buffer", [](const runtime& own, bool is_mended) {
    const std::vector<int> table(1 << 20);
    buffer<int> on_device;
    for (int k = 0; k < 17; ++k) {
      if (k == 0 || !is_mended) on_device = buffer<int>(own, table);
      add(on_device.slice(0, 1), 1);
    }
    return line(__LINE__ - 3);
  });
}

BACKEND_TEST(report, finds_kernels_that_fill_the_device) {
  expect_finding(on, "Kernels that fill the device: for_each", [](const runtime& own, bool is_mended) {
    constexpr index_t part = 1 << 19;
    const buffer<int> x(own, 4 * part);
    const index_t each = is_mended ? x.size() : part;
    for (index_t first = 0; first < x.size(); first += each) for_each(each, count_up{}, x.slice(first, each));
    return line(__LINE__ - 1);
  });
}

GPU_TEST(report, finds_a_loop_that_is_driven_from_the_host) {
  expect_finding(on, "A loop driven from the host: repeat_until", [](const runtime& own, bool is_mended) {
    const buffer<int> x(own, 10);
    const scalar<bool> done(own);
    const auto call = [is_mended](detail::stream_handle stream, int*) {
      if (!is_mended) synchronise(stream);
    };
    repeat_until(done, 5, [&] { on_stream(call, x); });
    return line(__LINE__ - 1);
  });
}

class slow_starter final : public wrapped_backend {
 public:
  using wrapped_backend::wrapped_backend;
  void start(detail::backend_listener& listener) override {
    std::this_thread::sleep_for(std::chrono::milliseconds(60));
    wrapped_backend::start(listener);
  }
};

TEST(report, finds_a_slow_start) {
  const auto report_with = [](std::unique_ptr<detail::backend> device, detail::clock::duration head_start) {
    const runtime own = detail::start_runtime(std::move(device), {.report = true}, detail::clock::now() + head_start);
    const buffer<int> x(own, 10);
    own.wait();
    return own.report();
  };
  const std::string at = line(__LINE__ - 4);
  EXPECT_TRUE(holds(report_with(std::make_unique<slow_starter>(make_backend(target::cpu, 8)), {}),
                    "Start-up: buffer at " + at));
  // However loaded the machine is, this start takes no time.
  EXPECT_FALSE(holds(report_with(make_backend(target::cpu, 8), std::chrono::hours(1)), "Start-up"));
}

}  // namespace
}  // namespace sluice::test
