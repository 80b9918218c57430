// How the applications fail: with one line on standard error, and status 1.
#pragma once

#include <cstdio>
#include <sstream>
#include <stdexcept>

namespace example {

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream text;
  text.precision(10);
  (text << ... << parts);
  throw std::runtime_error(text.str());
}

template <class Body>
[[nodiscard]] int exit_status_of(const char* program, Body body) {
  try {
    body();
    return 0;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s: %s\n", program, failure.what());  // One write, as other MPI ranks may write too
    return 1;
  }
}

}  // namespace example
