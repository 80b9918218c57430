// The flow's centre lines, and the published ones to hold them against.
#pragma once

#include <string>

#include "cavity/flow.hpp"
#include "table/table.hpp"

namespace cavity {

inline constexpr const char* ghia_credit = "Ghia, Ghia and Shin, J. Comput. Phys. 48 (1982)";

/// u along the vertical line through the centre, or v along the horizontal one.
enum class component : char { u, v };

[[nodiscard]] inline std::string name_of(component which) { return which == component::u ? "u" : "v"; }

/// `place` is y for u, and x for v.
[[nodiscard]] double on_centre_line(const velocity& flow, component which, double place);

struct sample {
  double place;
  double speed;
};

struct reference {
  component which;
  std::vector<sample> samples;  ///< At least one
};

/// Reads the columns `y` and, say, `u_re100`; or `x` and `v_re100`. Throws a `table_error` that names the file.
[[nodiscard]] reference read_reference(const std::string& path, component which, double reynolds,
                                       example::table_format format = {});

/// The place where the flow is furthest from the reference, and by how much.
[[nodiscard]] sample largest_difference(const velocity& flow, const reference& from);

}  // namespace cavity
