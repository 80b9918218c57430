// Samples in a column of a table.
#pragma once

#include "filter/samples.hpp"
#include "table/table.hpp"

namespace filter {

/// `column` counts from 1, and 0 stands for the only one.
[[nodiscard]] channel text_channel(const std::string& path, double rate, example::table_format format, index_t column);

}  // namespace filter
