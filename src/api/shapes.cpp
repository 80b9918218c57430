// Checks the index ranges, boxes and launch shapes that users give.
#include <limits>
#include <sluice/block.hpp>
#include <sluice/launch.hpp>
#include <sluice/range.hpp>

#include "base/site.hpp"
#include "task/access.hpp"

namespace sluice::detail {

index_t checked_items(const site& at, const range* ranges, int rank) {
  index_t lengths[3] = {};
  for (int d = 0; d < rank; ++d) {
    const auto [first, last] = ranges[d];
    if (__builtin_sub_overflow(last, first, &lengths[d]) || (lengths[d] < 0 && first != 0)) {
      reject(at, "the range from {} to {} has no valid length", {first, last});
    }
  }
  // Kernels step past the last item by up to a grid, which must not overflow either.
  constexpr index_t headroom = 2;
  return checked_product(at, lengths, rank, headroom) / headroom;
}

void reject_block(const site& at, const range* box, const index_t* extents, int rank) {
  std::string indices;
  std::string own_shape;
  std::string outer_shape;
  for (int d = 0; d < rank; ++d) {
    const std::string times = d > 0 ? " x " : "";
    indices += times + "[" + std::to_string(box[d].first) + ", " + std::to_string(box[d].last) + ")";
    own_shape += times + std::to_string(static_cast<index_t>(static_cast<std::uint64_t>(box[d].last) -
                                                             static_cast<std::uint64_t>(box[d].first)));
    outer_shape += times + std::to_string(extents[d]);
  }
  reject_text(at, "the box " + indices + ", of " + own_shape + " elements, does not lie within " + outer_shape);
}

void check_apart(const site& at, const region& input, const region& output, bool in_place) {
  if (!overlap(input, output) || (in_place && is_same(input, output))) return;
  reject(at, "the output overlaps an input in {} bytes", {box_of(input).bytes_shared_with(box_of(output))});
}

launch_shape checked_shape(const site& at, const dimensions& grid, const dimensions& block, index_t shared_bytes) {
  const auto narrow = [&](index_t size) {
    if (size < 0 || size > std::numeric_limits<int>::max()) reject(at, "the size {} is out of range", {size});
    return static_cast<unsigned>(size);
  };
  launch_shape shape;
  for (int d = 0; d < 3; ++d) {
    shape.grid[d] = narrow(grid.sizes[d]);
    shape.block[d] = narrow(block.sizes[d]);
  }
  shape.shared_bytes = narrow(shared_bytes);
  return shape;
}

}  // namespace sluice::detail
