// The runtimes of the process, for when it forks, ends or unloads code.
#pragma once

#include <mutex>
#include <sluice/detail/region.hpp>
#include <vector>

namespace sluice::detail {

void enlist(core& started);
/// Takes the runtime off the list, unless a hold has just been taken on it.
[[nodiscard]] bool try_begin_teardown(core& finished);
void end_teardown();
bool has_teardowns();
bool has_had_a_runtime();

/// A token of each runtime, which keeps it alive.
std::vector<storage_ref> hold_runtimes();
/// Keeps such a token until the process is gone, unless its runtime already has one kept.
void keep_for_exit(storage_ref& hold);

/// Held across `fork`.
std::mutex& registry_mutex();
/// The child has none of the threads that were tearing runtimes down.
void forget_teardowns();

}  // namespace sluice::detail
