#pragma once

#include <sluice/runtime.hpp>

namespace sluice::detail {

/// The options, with the diagnostics that the environment turns on and what those imply. Throws if
/// a variable makes no sense.
runtime_options with_switches(runtime_options options);

}  // namespace sluice::detail
