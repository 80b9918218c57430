#pragma once

#include <sluice/runtime.hpp>
#include <string>

namespace example {

/// As `SLUICE_DEVICE` spells it.
[[nodiscard]] inline std::string device_name(sluice::device device) {
  return device.is_cuda() ? "cuda:" + std::to_string(device.ordinal()) : "cpu";
}

}  // namespace example
