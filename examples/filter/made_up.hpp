#pragma once

#include "filter/samples.hpp"

namespace filter {

/// Ten minutes of noise through a broad resonance, with a hum. It is the same each time.
[[nodiscard]] channel made_up_channel();

}  // namespace filter
