// How far the process has got: its forks, and its exit.
#pragma once

#include <atomic>

namespace sluice::detail {

struct process_lifetime {
  /// How many lie between this process and the one that first made a runtime.
  std::atomic<unsigned> forks = 0;
  std::atomic<bool> is_exiting = false;
  std::atomic<bool> is_cuda_unloading = false;
  /// Threads that an exception has brought to a destructor that waits.
  std::atomic<int> waits_while_unwinding = 0;
  /// Called before each drain at exit, for work that would never end without being told.
  std::atomic<void (*)()> exit_notice = nullptr;
};

extern constinit process_lifetime this_process;

inline unsigned fork_count() { return this_process.forks.load(std::memory_order_relaxed); }

/// Whether CUDA is being unloaded, and must not be called.
inline bool is_cuda_unloading() { return this_process.is_cuda_unloading.load(std::memory_order_relaxed); }

}  // namespace sluice::detail
