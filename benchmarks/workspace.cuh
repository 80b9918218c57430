// Device memory that all variants of a case work on. If it nearly fills the cache, where it lies moves a time.
#pragma once

#include <cstddef>
#include <span>

#include "timed_runs.cuh"

namespace bench {

template <class T>
concept number = std::is_arithmetic_v<T>;

/// Its spans are of device memory. Every call waits for its own work, and none may overlap a run.
class workspace {
 public:
  /// State: arrays that are restored before a run, and compared after it.
  template <number T>
  std::span<T> copy_of(const std::vector<T>& values) {
    return {static_cast<T*>(add_state(values.data(), values.size() * sizeof(T))), values.size()};
  }
  template <number T>
  std::span<T> zeros(std::size_t count) {
    return {static_cast<T*>(add_state(nullptr, count * sizeof(T))), count};
  }
  /// Between -1 and 1, and the same at every call.
  template <std::floating_point T = float>
  std::span<T> noise(std::size_t count);

  /// Arrays that are neither restored nor compared.
  template <number T>
  std::span<const T> constant(const std::vector<T>& values) {
    return {static_cast<T*>(allocate(values.data(), values.size() * sizeof(T))), values.size()};
  }
  template <number T>
  std::span<T> scratch(std::size_t count) {
    return {static_cast<T*>(allocate(nullptr, count * sizeof(T))), count};
  }

  /// Restores the state, and times `run`, which must wait for its work.
  double seconds_from_start(const std::function<void()>& run) const;  // NOLINT(modernize-use-nodiscard)

  /// Keeps the state that `run` leaves. Throws if that is the initial one.
  void expect_result_of(const std::function<void()>& run);
  /// Throws unless the state has the bits that were kept.
  void require_expected() const;

  /// Instantiates graphs that do the same work, and keeps the one that takes the least time on this device.
  [[nodiscard]] executable fastest_of(const std::vector<graph>& candidates, cudaStream_t queue) const;

 private:
  struct state_array {
    std::size_t bytes;
    void* current;
    void* initial;
    void* expected;
  };

  /// A copy of `from`, or zeros if that is null.
  void* allocate(const void* from, std::size_t bytes);
  void* add_state(const void* from, std::size_t bytes);
  [[nodiscard]] bool state_equals(void* state_array::* copy) const;

  std::vector<device_array<std::byte>> allocations_;
  std::vector<state_array> state_;
  device_array<int> differs_ = make_device_array<int>(1);
};

/// Lends the arrays of a workspace to a runtime, for as long as it lives.
class lender {
 public:
  explicit lender(const sluice::runtime& rt) : rt_(rt) {}

  template <number T>
  sluice::buffer<T> operator()(std::span<T> array) {
    const auto lent = std::make_shared<sluice::borrowed<T>>(sluice::borrow(rt_, array.data(), array.size()));
    waits_.emplace_back([lent] { lent->wait(); });
    return *lent;
  }

  /// Makes the arrays the workspace's again, until the next task.
  void take_back() const {
    for (const auto& wait : waits_) wait();
  }

  [[nodiscard]] const sluice::runtime& runtime() const { return rt_; }

 private:
  sluice::runtime rt_;
  std::vector<std::function<void()>> waits_;
};

std::shared_ptr<const void> latest_case(const std::string& name,
                                        const std::function<std::shared_ptr<const void>()>& make);

/// The case of that name, which its variants share. Only the latest is kept, as some take gigabytes.
template <class Case, class... Argument>
  requires std::constructible_from<Case, const Argument&...>
std::shared_ptr<const Case> shared_case(const std::string& name, const Argument&... arguments) {
  return std::static_pointer_cast<const Case>(latest_case(name, [&] { return std::make_shared<Case>(arguments...); }));
}

}  // namespace bench
