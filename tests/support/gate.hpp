#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "support/harness.hpp"
#include "support/kernels.hpp"

namespace sluice::test {

/// Holds tasks until the test opens it, which makes races and hidden waits repeatable. It gives way
/// after a time limit, and then `is_shut` says so.
class gate {
 public:
  explicit gate(target on = target::cpu) : flags_(on == target::cuda_slow ? make_mapped_flags() : nullptr) {}
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;
  ~gate() { open(); }

  /// Submits a task that writes `x`, leaves it as it is, and ends when the gate opens.
  void hold(const buffer<int>& x) const {
    if (flags_ != nullptr) {
      spin_on_gpu(x, flags_, 3);
    } else {
      on_host(passage(), also(x));
    }
  }

  /// A function that returns when the gate opens.
  [[nodiscard]] std::function<void()> passage() const {
    return [shared = state_] {
      std::unique_lock lock(shared->mutex);
      if (!shared->opened.wait_for(lock, std::chrono::seconds(30), [&] { return shared->is_open; })) {
        shared->is_open = true;
      }
    };
  }

  [[nodiscard]] bool is_shut() const {
    const std::scoped_lock lock(state_->mutex);
    return !state_->is_open && (flags_ == nullptr || flags_[1] == 0);
  }

  void open() const {
    const std::scoped_lock lock(state_->mutex);
    if (flags_ != nullptr) flags_[0] = 1;
    state_->is_open = true;
    state_->opened.notify_all();
  }

 private:
  struct state {
    std::mutex mutex;
    std::condition_variable opened;
    bool is_open = false;
  };

  std::shared_ptr<state> state_ = std::make_shared<state>();
  volatile int* flags_;
};

}  // namespace sluice::test
