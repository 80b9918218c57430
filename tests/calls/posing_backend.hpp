#pragma once

#include <set>

#include "api/start.hpp"
#include "support/harness.hpp"
#include "support/wrapped_backend.hpp"
#include "task/storage.hpp"

namespace sluice::test {

/// The CPU, posing as a GPU that has copies, fills and stream calls. A call does its work at once, on host pointers. A
/// recording only notes a call's arguments, and a replay calls the functions again.
class posing_backend final : public wrapped_backend {
 public:
  explicit posing_backend(int lanes) : wrapped_backend(make_backend(target::cpu, lanes)) {}

  [[nodiscard]] detail::backend_traits traits() const override {
    detail::backend_traits posed = wrapped_backend::traits();
    posed.device = device::cuda(0);
    posed.shares_host_memory = false;
    return posed;
  }
  void start(detail::backend_listener& listener) override { wrapped_backend::start(*(listener_ = &listener)); }
  // Tasks are admitted as they are queued.
  void run(lane_index lane, std::span<detail::task* const> tasks) override {
    await_lane(lane);
    for (detail::task* each : tasks) run_now(lane, *each);
  }
  void call_on_lane(detail::task& call) override {
    await_lane(call.lane);
    do_work(call);
  }
  detail::recording_outcome record_call(detail::task& call) override {
    const std::scoped_lock lock(mutex_);
    recorded_.insert(key_of(call.lane, call));
    return {};
  }
  bool try_replay(lane_index lane, const detail::schedule::pattern& /*shape*/,
                  std::span<detail::task* const> tasks) override {
    const auto is_missing = [&](const detail::task* each) {
      const std::scoped_lock lock(mutex_);
      return each != nullptr && each->op->is_recordable && !recorded_.contains(key_of(lane, *each));
    };
    if (std::ranges::any_of(tasks, is_missing)) return false;
    await_lane(lane);
    for (detail::task* each : tasks) {
      if (each != nullptr) run_now(lane, *each);
    }
    return true;
  }

 private:
  using key = std::tuple<lane_index, std::uintptr_t, std::string>;

  static key key_of(lane_index lane, const detail::task& call) {
    return {lane,
            reinterpret_cast<std::uintptr_t>(call.body),
            {static_cast<const char*>(call.arguments), call.argument_bytes}};
  }
  static void do_work(detail::task& next) {
    next.code != nullptr ? next.code->on_cpu(next.arguments, 0, next.items) : next.body(next.arguments, nullptr);
  }
  void run_now(lane_index lane, detail::task& next) {
    if (!listener_->admit(next)) return;
    next.lane = lane;
    const detail::body_scope scope(next.accesses().front().memory->owner, &next);
    do_work(next);
  }

  detail::backend_listener* listener_ = nullptr;
  std::mutex mutex_;
  std::set<key> recorded_;
};

inline runtime make_posing_runtime(const runtime_options& options = {}) {
  return detail::start_runtime(std::make_unique<posing_backend>(options.lanes), options);
}

}  // namespace sluice::test
