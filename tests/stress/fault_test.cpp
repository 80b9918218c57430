// Fails each call of the back end in turn.
#include <numeric>
#include <sluice/loop/repeat_until.hpp>

#include "api/start.hpp"
#include "support/counting_backend.hpp"
#include "support/harness.hpp"
#include "support/kernels.hpp"

namespace sluice::test {
namespace {

enum class call : std::uint8_t {
  allocate,
  allocate_nothing,
  classify,
  copy_now,
  stream,
  counter,
  stamp,
  launch,
  run,
  replay,
  record_event,
  wait,
  await,
  reached
};

struct fault {
  call kind;
  std::atomic<int> calls_before;
  std::atomic<bool> has_struck = false;

  bool strikes(call made) {
    if (made != kind || calls_before-- != 0) return false;
    has_struck = true;
    return true;
  }
  void maybe_throw(call made) {
    if (strikes(made)) throw error("injected");
  }
};

class failing_backend final : public counting_backend, detail::backend_listener {
 public:
  failing_backend(std::unique_ptr<backend> inner, std::shared_ptr<backend_ledger> ledger, fault& planned)
      : counting_backend(std::move(inner), std::move(ledger)), fault_(planned) {}

  void start(backend_listener& listener) override {
    listener_ = &listener;
    counting_backend::start(*this);
  }
  void* allocate(memory_kind kind, index_t bytes) override {
    fault_.maybe_throw(call::allocate);
    return fault_.strikes(call::allocate_nothing) ? nullptr : counting_backend::allocate(kind, bytes);
  }
  memory_kind classify(const void* address, index_t bytes) override {
    fault_.maybe_throw(call::classify);
    return counting_backend::classify(address, bytes);
  }
  void copy_now(const detail::copy_arguments& copy, memory_kind to, memory_kind from) override {
    fault_.maybe_throw(call::copy_now);
    counting_backend::copy_now(copy, to, from);
  }
  void call_on_lane(detail::task& next) override {
    fault_.maybe_throw(call::stream);
    counting_backend::call_on_lane(next);
  }
  void call_beside_lane(detail::task& next, detail::stream_handle stream) override {
    fault_.maybe_throw(call::stream);
    counting_backend::call_beside_lane(next, stream);
  }
  std::optional<std::string> try_queue_loop(detail::task& loop) override {
    fault_.maybe_throw(call::stream);
    return counting_backend::try_queue_loop(loop);
  }
  void read_on_lane(lane_index lane, const detail::copy_arguments& copy) override {
    fault_.maybe_throw(call::counter);
    counting_backend::read_on_lane(lane, copy);
  }
  void fill_on_lane(lane_index lane, const detail::fill_arguments& fill) override {
    fault_.maybe_throw(call::counter);
    counting_backend::fill_on_lane(lane, fill);
  }
  void await_lane(lane_index lane) override {
    counting_backend::await_lane(lane);
    fault_.maybe_throw(call::await);
  }
  std::shared_ptr<detail::lane_stamp> stamp(lane_index lane) override {
    fault_.maybe_throw(call::stamp);
    return counting_backend::stamp(lane);
  }
  void run(lane_index lane, std::span<detail::task* const> tasks) override {
    fault_.maybe_throw(call::run);
    counting_backend::run(lane, tasks);
  }
  bool try_replay(lane_index lane, const detail::schedule::pattern& shape,
                  std::span<detail::task* const> tasks) override {
    fault_.maybe_throw(call::replay);
    return counting_backend::try_replay(lane, shape, tasks);
  }
  void record_event(lane_index lane, position at) override {
    fault_.maybe_throw(call::record_event);
    counting_backend::record_event(lane, at);
  }
  void wait(lane_index lane, lane_index other, position event) override {
    fault_.maybe_throw(call::wait);
    counting_backend::wait(lane, other, event);
  }
  position reached(lane_index lane) override {
    fault_.maybe_throw(call::reached);
    return counting_backend::reached(lane);
  }

 private:
  bool admit(detail::task& next) override {
    if (!listener_->admit(next)) return false;
    if (!fault_.strikes(call::launch)) return true;
    fail(next, "injected");
    return false;
  }
  void fail(detail::task& failed, std::string_view cause) override { listener_->fail(failed, cause); }
  void lane_moved() override { listener_->lane_moved(); }

  fault& fault_;
  backend_listener* listener_ = nullptr;
};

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

BACKEND_TEST(faults, give_an_error_or_the_right_result_and_no_leak) { fail_each_call(on, {}); }
BACKEND_TEST(faults, do_so_with_a_report) { fail_each_call(on, {.report = true}); }
BACKEND_TEST(faults, do_so_with_the_checks) { fail_each_call(on, {.check = true}); }

}  // namespace
}  // namespace sluice::test
