// Error texts that name the call.
#pragma once

#include <sluice/detail/site.hpp>
#include <sluice/error.hpp>
#include <string>
#include <string_view>

namespace sluice::detail {

/// The call that a borrow's destructor counts as. Its line is that of the `borrow`.
inline constexpr const char* ending_a_borrow = "the end of the borrow";

/// "for_each at main.cu:12"
std::string describe(const site& at);

[[noreturn]] void reject_text(const site& at, std::string_view problem);

/// The text of the exception being handled.
std::string current_cause();

/// Calls into a back end, which does not know the user's call, and names that call in its errors.
template <std::invocable Call>
decltype(auto) blaming(const site& at, const Call& call) {
  try {
    return call();
  } catch (const error& cause) {
    reject_text(at, cause.what());
  }
}

}  // namespace sluice::detail
