// The columns that the user has asked for.
#pragma once

#include <optional>
#include <span>

#include "table/rows.hpp"

namespace example::detail {

/// What a column is called where the header gives no name: "column 3" for the index 2.
[[nodiscard]] std::string name_by_place(std::size_t index);

class selection {
 public:
  /// No names stand for all columns of numbers.
  explicit selection(const std::vector<std::string>& names);

  [[nodiscard]] bool is_all() const { return names_.empty() && places_.empty(); }

  /// The indices of those that are asked for as "column 3".
  [[nodiscard]] const std::vector<std::size_t>& places() const { return places_; }

  /// The row above the numbers that has all the other names, if there are such names and such a row.
  [[nodiscard]] std::optional<std::size_t> find_header(std::span<const row> rows) const;

 private:
  [[nodiscard]] bool is_named_in(const row& each) const;
  [[nodiscard]] bool has_values(const row& each, const row& header) const;

  std::vector<std::string> names_;
  std::vector<std::size_t> places_;
};

}  // namespace example::detail
