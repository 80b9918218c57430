// The driver's own calls. They are found at run time, so that programs link and start on machines without a driver.
#pragma once

#include <cudaTypedefs.h>

#include <sluice/error.hpp>
#include <string>

#include "backends/cuda/context.hpp"
#include "backends/cuda/toolkit.hpp"

namespace sluice::detail::cuda {

template <class Function>
  requires std::is_function_v<std::remove_pointer_t<Function>>
Function find_in_driver(const char* name) {
  void* address = nullptr;
  check(toolkit::find_driver_call(name, &address), name);
  if (address == nullptr) throw error(std::string("the driver lacks ") + name);
  return reinterpret_cast<Function>(address);
}

inline void check_driver(CUresult status, const char* call) { check(static_cast<cudaError_t>(status), call); }

}  // namespace sluice::detail::cuda
