// Checks the index ranges and launch shapes that users give.
#include <limits>
#include <sluice/launch.hpp>
#include <sluice/range.hpp>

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
