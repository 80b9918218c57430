#include "runtime/site.hpp"

#include <limits>
#include <sluice/launch.hpp>
#include <sluice/range.hpp>

namespace sluice::detail {

std::string describe(const site& at) {
  std::string text = at.call;
  if (at.where.line != 0) text += std::string(" at ") + at.where.file + ":" + std::to_string(at.where.line);
  return text;
}

void reject_text(const site& at, std::string_view problem) {
  throw error("sluice: " + describe(at) + ": " + std::string(problem));
}

void reject(const site& at, const char* problem, std::initializer_list<index_t> values) {
  std::string text = problem;
  for (const index_t value : values) text.replace(text.find("{}"), 2, std::to_string(value));
  reject_text(at, text);
}

std::string current_cause() {
  try {
    throw;
  } catch (const std::exception& cause) {
    return cause.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

index_t checked_product(const site& at, const index_t* extents, int rank, index_t unit) {
  index_t product = unit;
  bool is_empty = false;
  for (const index_t extent : std::span(extents, static_cast<std::size_t>(rank))) {
    if (extent < 0) reject(at, "the size {} is negative", {extent});
    // The other extents must fit even beside a zero: they make up the size of a row.
    is_empty = is_empty || extent == 0;
    if (extent != 0 && __builtin_mul_overflow(product, extent, &product)) {
      reject(at, "the size {} overflows 64 bits", {extent});
    }
  }
  return is_empty ? 0 : product;
}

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
