// The ways that are open to one call of `iterate`, and the one that its sizes suggest.
#pragma once

#include "features/iterate/ways.hpp"

namespace sluice::detail {

/// It means the same in all calls of one loop.
struct way_name {
  way_kind how = way_kind::launches;
  std::size_t tiling = 0;

  friend bool operator==(const way_name&, const way_name&) = default;
};

/// Null if the way is not possible.
struct named_way {
  way_name name;
  std::unique_ptr<loop_way> way;
};

class way_set {
 public:
  way_set(const loop_call& call, index_t steps);

  [[nodiscard]] named_way make(way_name name);
  /// It depends on the sizes and the device alone, and is always possible.
  [[nodiscard]] named_way by_sizes();
  /// All that might be fastest, with `first` first.
  [[nodiscard]] std::vector<named_way> rivals_of(way_name first);

 private:
  [[nodiscard]] named_way persistent_by_sizes();
  [[nodiscard]] bool fits_the_chip() const;

  const loop_call& call_;
  index_t steps_;
  index_t items_;
  tilings tiles_;
};

/// Runs all steps, and tells the report why that way was taken.
void run_in(const loop_call& call, const named_way& chosen, std::string_view why, index_t steps);

void report_way(core& owner, const site& at, const std::string& description, std::string_view why);

}  // namespace sluice::detail
