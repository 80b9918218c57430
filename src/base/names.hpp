// The names that users give to tasks.
#pragma once

#include <cstdint>
#include <sluice/detail/site.hpp>
#include <string>
#include <string_view>

namespace sluice::detail {

using name_index = std::uint32_t;
inline constexpr name_index no_name = 0;

/// The same index for the same text.
name_index intern_name(std::string_view given);

/// Printable text that lasts as long as the process. Empty for `no_name`.
const char* name_text(name_index name);

/// The same source line, which may now outlast the module that it is in.
origin lasting(origin where);

/// One line of valid UTF-8: control characters and stray bytes become `\xNN`.
std::string printable(std::string_view text);

}  // namespace sluice::detail
