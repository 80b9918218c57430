// What a runtime must do when the process forks or ends.
#pragma once

#include <atomic>
#include <sluice/config.hpp>

namespace sluice::detail {

class core;

extern std::atomic<unsigned> forks_so_far;

/// How many forks lie between this process and the one that first made a runtime.
inline unsigned fork_count() { return forks_so_far.load(std::memory_order_relaxed); }

/// Whether CUDA is being unloaded, and must not be called.
bool is_cuda_unloading();

index_t host_memory_bytes();

/// Threads that an exception has brought to a destructor that waits.
inline std::atomic<int> waits_while_unwinding = 0;

/// Has `notice` called before each drain at exit, for work that would never end without being told.
void give_notice_of_exit(void (*notice)());

/// From here on the runtime is drained at exit. Call it after its device has started.
void enlist(core& started);
/// Takes the runtime off the list, unless the exit has just taken a hold on it.
[[nodiscard]] bool try_begin_teardown(core& finished);
void end_teardown();

}  // namespace sluice::detail
