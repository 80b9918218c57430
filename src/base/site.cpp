#include "base/site.hpp"

#include <span>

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

}  // namespace sluice::detail
