#pragma once

#include <stdexcept>

namespace sluice {

/// Bad input, thrown by the call that got it, or a failed task, thrown by a wait on its data.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace sluice
