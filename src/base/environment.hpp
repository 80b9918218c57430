// Reads environment variables.
#pragma once

#include <cstdlib>

#include "base/names.hpp"
#include "base/site.hpp"

namespace sluice::detail {

/// Empty if it is not set.
inline std::string_view variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is no other way to read it
  return value != nullptr ? value : "";
}

[[noreturn]] inline void reject_variable(const site& at, const char* name, const char* wanted) {
  reject_text(at, std::string(name) + " is '" + printable(variable(name)) + "', and not " + wanted);
}

inline bool is_switched_on(const site& at, const char* name) {
  const std::string_view value = variable(name);
  if (!value.empty() && value != "0" && value != "1") reject_variable(at, name, "0 or 1");
  return value == "1";
}

}  // namespace sluice::detail
