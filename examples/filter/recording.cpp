#include "filter/recording.hpp"

#include <algorithm>
#include <vector>

namespace filter {

source recording::open(index_t unit) const {
  const index_t padded = (extent.length + unit - 1) / unit * unit;
  return [read = samples.open(), name = samples.name, length = extent.length, padded,
          done = index_t{0}](std::span<double> into) mutable {
    index_t count = read(into);
    if (count == 0 ? done < length : done + count > length) refuse_changed(name);
    if (count == 0) {
      count = std::min(std::ssize(into), padded - done);
      std::fill_n(into.begin(), count, 0.0);
    }
    done += count;
    return count;
  };
}

recording survey(channel samples) {
  constexpr index_t fewest_samples = 256;
  const source read = samples.open();
  std::vector<double> run(std::size_t{1} << 16);
  ends extent;
  while (const index_t count = read(run)) {
    if (extent.length == 0) extent.first = run.front();
    extent.last = run[static_cast<std::size_t>(count - 1)];
    extent.length += count;
  }
  if (extent.length < fewest_samples) {
    refuse(samples.name, ": a spectrum needs ", fewest_samples, " samples, found ", extent.length);
  }
  return {.samples = std::move(samples), .extent = extent};
}

}  // namespace filter
