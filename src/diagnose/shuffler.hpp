#pragma once

#include <algorithm>
#include <random>
#include <span>
#include <thread>
#include <utility>

#include "diagnose/tuning.hpp"

namespace sluice::detail {

/// The dispatcher's share in a random order. The scheduler can only shuffle tasks that are ready
/// together, and they seldom are if each is issued as it comes.
class shuffler {
 public:
  explicit shuffler(std::uint32_t seed) : random_(seed) {}

  void note_task(bool is_awaited) { may_pause_ = !is_awaited; }

  /// Says whether it has let time pass, for more tasks to come.
  bool pause() {
    if (!std::exchange(may_pause_, false) || random_() % 2 == 0) return false;
    std::this_thread::sleep_for(tuning::shuffle_pause);
    return true;
  }

  void shuffle(std::span<void*> host_tasks) { std::ranges::shuffle(host_tasks, random_); }

 private:
  std::mt19937 random_;
  bool may_pause_ = false;
};

}  // namespace sluice::detail
