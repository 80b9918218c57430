// Order among tasks that share no memory.
#pragma once

#include <sluice/detail/region.hpp>

namespace sluice {

/// Data without memory: orders tasks that share a file, a library handle or a `__constant__`.
///
/// Give it to a task as `also(t)`, or as `also(reads(t))`; a bare `t` means `also(t)`. Copies are the same token.
class token {
 public:
  /// A new token on the default runtime.
  token() : token(default_runtime()) {}
  /// A new token on `rt`.
  explicit token(const runtime& rt) : memory_(detail::allocate_token(detail::peer::core_of(rt))) {}

  /// Waits for the tasks that name the token. Throws if a failed one spoiled it.
  void wait(detail::origin at = detail::origin::here()) const { detail::wait_for({"wait", at}, bytes()); }

 private:
  friend detail::peer;
  token(detail::peer /*key*/, detail::storage_ref memory) : memory_(std::move(memory)) {}
  [[nodiscard]] detail::region bytes() const { return {.memory = memory_.get(), .offset = 0, .bytes = 1}; }

  detail::storage_ref memory_;
};

}  // namespace sluice
