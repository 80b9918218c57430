// Samples in a column of text. Unlike the table reader, this holds one line at a time.
#pragma once

#include "common/table.hpp"
#include "filter/samples.hpp"

namespace filter {

/// `column` counts from 1, and 0 stands for the only one.
[[nodiscard]] channel text_channel(const std::string& path, double rate, example::table_format format, index_t column);

}  // namespace filter
