// Where EM begins.
#pragma once

#include "mixture/model.hpp"

namespace mixture {

/// All rows if there are at most `most`, and else a random choice that is the same in every run.
[[nodiscard]] std::vector<coordinates> sample_rows(const points& data, std::size_t most);

/// Round components of equal weight at the centres that k-means finds in a sample, in rising order of
/// the first column. The same in every run. Throws if there are fewer different rows than components.
[[nodiscard]] model choose_start(const points& data, std::size_t components);

}  // namespace mixture
