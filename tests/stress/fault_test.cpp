// Fails each call of the back end in turn.
#include <numeric>
#include <sluice/loop/repeat_until.hpp>

#include "api/start.hpp"
#include "stress/failing_backend.hpp"
#include "support/harness.hpp"
#include "support/kernels.hpp"
#include "support/spilling.hpp"

namespace sluice::test {
namespace {

void run_loops(const runtime& rt) {
  const buffer<int> x(rt, 10);
  for (int step = 0; step < 4; ++step) {
    on_host([] {}, also(x));
    for (int k = 0; k < 6; ++k) add(x, 1);
  }
  on_host([] {}, also(x));
  const scalar<bool> done(rt);
  repeat_until(done, 100, [&] { add(x, 1), test_reached(x, 30, done); });
  EXPECT_EQ(x.to_vector()[0], 30);
}

void run_program(const runtime& rt) {
  run_loops(rt);
  for (const index_t size : {100, 100'000}) {
    std::vector<int> memory = iota(size);
    const auto lent = borrow(rt, memory);
    const buffer<int> x(rt, iota(size));
    const buffer<int> y(rt, size);
    assign_plus(y, lent, 1);
    on_host([](std::span<int> values) { values[0] += 5; }, x);
    if (rt.device().is_cuda()) {
      on_stream([](detail::stream_handle, int*) {}, x);
      with_stream(nullptr, [](int*) {}, y);
    }
    for (const index_t half : {index_t{0}, size / 2}) add(x.slice(half, size / 2), 1);
    assign_plus(lent, y, 1);
    const auto total = total_of(rt, x);
    add_up(y, total);
    EXPECT_EQ(total.get(), size * (size + 1) + 5);
    EXPECT_TRUE(y.to_vector() == iota(size, 1));
    lent.wait();
    EXPECT_TRUE(memory == iota(size, 2));
  }
}

/// Says whether the fault struck.
bool survives(target on, runtime_options options, call kind, int calls_before) {
  options.lanes = 3;
  options.shuffle = calls_before + 1;  // So that lanes wait for each other
  fault planned{.kind = kind, .calls_before = calls_before};
  const auto ledger = std::make_shared<backend_ledger>();
  {
    const runtime rt =
        detail::start_runtime(std::make_unique<failing_backend>(make_backend(on, 3), ledger, planned), options);
    const error_log quiet(rt);
    try {
      run_program(rt);
    } catch (const error& thrown) {
      EXPECT_NE(std::string(thrown.what()).find("injected"), std::string::npos) << thrown.what();
      if (kind < call::run) run_program(rt);  // The others lose the device
    }
    if (options.report) {
      static_cast<void>(throws([&] { rt.wait(); }, {}));
      const std::string report = rt.report();
      EXPECT_NE(report.find(": " + std::to_string(rt.stats().tasks) + " tasks in "), std::string::npos) << report;
      EXPECT_NE(report.find("for_each at "), std::string::npos) << report;
    }
  }
  EXPECT_TRUE(ledger->await_end());
  EXPECT_EQ(ledger->bytes, 0);
  return planned.has_struck;
}

void fail_each_call(target on, const runtime_options& options) {
  constexpr int most_polls = 40;
  int struck = 0;
  for (int number = 0; number <= static_cast<int>(call::reached); ++number) {
    const auto kind = static_cast<call>(number);
    for (int before = 0; kind != call::reached || before < most_polls; ++before, ++struck) {
      SCOPED_TRACE(testing::Message() << "call " << number << ", after " << before);
      if (!survives(on, options, kind, before)) break;
    }
  }
  EXPECT_GT(struck, 40);
}

void spill_and_cross(target on, const runtime& rt, const runtime& other) {
  const index_t each = sixteenths(on, 4);
  const buffer<int> x(rt, iota(6 * each));
  for (index_t k = 0; k < 12; ++k) add(x.slice(k % 6 * each, each), 1);
  const buffer<int> y(other, x.size(), no_init);
  copy(x, y);
  copy(y, x);
  EXPECT_TRUE(x.to_vector() == iota(x.size(), 2));
  rt.trim();
}

/// Says whether the fault struck.
bool survives_spilling(target on, call kind, int calls_before) {
  fault planned{.kind = kind, .calls_before = calls_before};
  const auto ledger = std::make_shared<backend_ledger>();
  try {
    const runtime other = make_runtime(target::cpu);
    const runtime rt = detail::start_runtime(std::make_unique<failing_backend>(make_backend(on, 3), ledger, planned),
                                             {.lanes = 3, .memory_limit = small_limit(on), .spill = true});
    const std::array quiet{error_log(rt), error_log(other)};
    spill_and_cross(on, rt, other);
  } catch (const error& thrown) {
    const bool is_shortage = kind == call::allocate || kind == call::allocate_nothing || kind == call::make_no_frame;
    const std::string text = thrown.what();
    EXPECT_TRUE(text.find("injected") != std::string::npos ||
                (is_shortage && text.find("out of memory") != std::string::npos))
        << text;
  }
  EXPECT_TRUE(ledger->await_end());
  EXPECT_EQ(ledger->bytes, 0);
  return planned.has_struck;
}

BACKEND_TEST(faults, do_so_with_spill_and_another_runtime) {
  for (const call kind :
       {call::virtual_memory, call::reserve, call::reserve_nothing, call::make_frame, call::make_no_frame, call::map,
        call::unmap, call::allocate, call::allocate_nothing, call::copy_now}) {
    int before = 0;
    for (;; before += 1 + before / 2) {
      SCOPED_TRACE(testing::Message() << "call " << static_cast<int>(kind) << ", after " << before);
      if (!survives_spilling(on, kind, before)) break;
    }
    EXPECT_GT(before, 0) << "call " << static_cast<int>(kind) << " is never made";
  }
}

BACKEND_TEST(faults, give_an_error_or_the_right_result_and_no_leak) { fail_each_call(on, {}); }
BACKEND_TEST(faults, do_so_with_a_report) { fail_each_call(on, {.report = true}); }
BACKEND_TEST(faults, do_so_with_the_checks) { fail_each_call(on, {.check = true}); }

}  // namespace
}  // namespace sluice::test
