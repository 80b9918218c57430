// The jobs' input: read or made up, and checked.
#pragma once

#include <cstdint>

#include "correlate/options.hpp"
#include "table/table.hpp"

namespace correlate {

/// Random walks, the same in every run, that follow one market more closely from column to column.
[[nodiscard]] example::table make_prices(std::size_t columns, std::size_t rows);

/// The chosen columns of the file, or of made-up prices. Throws unless there are two columns and
/// three rows, with every price above zero.
[[nodiscard]] example::table load_prices(const options& chosen);

/// The windows asked for, in rising order, or the usual ones that fit. Throws if one asked for does not.
[[nodiscard]] std::vector<std::int64_t> choose_windows(std::vector<std::int64_t> asked, std::size_t rows);

}  // namespace correlate
