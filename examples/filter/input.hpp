// Opens a recording's file, of any kind.
#pragma once

#include <optional>

#include "filter/samples.hpp"
#include "table/table.hpp"

namespace filter {

enum class file_kind : char { text, wav, raw };

/// What the user says about a file.
struct input {
  std::string path;
  std::optional<file_kind> kind;  ///< By default from the first bytes and the extension
  std::optional<double> rate;
  index_t channel_number = 0;  ///< Or column, from 1. 0 stands for the only one.
  example::table_format format;
};

/// Reads no more than the header. Every error, now or while reading, starts with the path.
[[nodiscard]] channel open_channel(const input& file);

}  // namespace filter
