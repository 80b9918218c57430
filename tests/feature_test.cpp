// A feature of the smallest kind: one header, an operation of its own, and no change to the engine.
#include "submit/feature.hpp"

#include <future>

#include "support/harness.hpp"

namespace sluice::test {
namespace {

/// Writes an int that some thread gives it later. Meanwhile its task holds no lane or worker.
class promised_value {
 public:
  explicit promised_value(const scalar<int>& to) {
    static constexpr detail::operation awaits_value{.started_by = detail::starter::feature, .hand_over = &hand_over};
    detail::use written{.data = detail::region_of(to), .mode = detail::access_mode::overwrite};
    detail::draft made({"promised_value", detail::origin::here()}, detail::task_kind::deferred_call, &written, 1);
    owner_ = &made.owner();
    address_ = written.address;
    made.set_arguments([this] { return this; });
    made.submit_as(awaits_value);
  }

  void give(int value) {
    detail::deferred_run run(*owner_, *ready_.get());
    run.copy({.to = address_, .from = &value, .bytes = sizeof value}, detail::memory_kind::device,
             detail::memory_kind::pageable);
    run.finish();
  }
  void refuse() { detail::deferred_run(*owner_, *ready_.get()).finish("no value came"); }

 private:
  static void hand_over(detail::task& ready) noexcept {
    (*static_cast<promised_value**>(ready.arguments))->handed_over_.set_value(&ready);
  }

  detail::core* owner_ = nullptr;
  void* address_ = nullptr;
  std::promise<detail::task*> handed_over_;
  std::future<detail::task*> ready_ = handed_over_.get_future();
};

BACKEND_TEST(a_feature, orders_its_own_operation_among_other_tasks) {
  const scalar<int> x(rt, 1);
  std::vector<int> seen;
  const auto note = [&](const int& value) { seen.push_back(value); };
  on_host(note, x);
  promised_value later(x);
  on_host(note, x);
  EXPECT_GE(rt.stats().pending_tasks, 2);
  later.give(7);
  rt.wait();
  EXPECT_EQ(seen, (std::vector{1, 7}));
}

BACKEND_TEST(a_feature, spoils_what_its_operation_fails_to_write) {
  const scalar<int> x(rt, 1);
  promised_value later(x);
  later.refuse();
  EXPECT_TRUE(throws([&] { static_cast<void>(x.get()); }, {"promised_value", "no value came"}));
}

}  // namespace
}  // namespace sluice::test
