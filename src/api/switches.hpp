#pragma once

#include <sluice/runtime.hpp>

namespace sluice::detail {

/// The options, with the diagnostics that the environment turns on and what those imply. Throws if
/// a variable makes no sense.
runtime_options with_switches(runtime_options options);

/// The option, or else its variable, or else 0. Throws if that is out of range.
int cpu_threads_for(const runtime_options& options);

}  // namespace sluice::detail
