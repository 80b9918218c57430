#include "engine/errors/bounds_record.hpp"

#include "base/site.hpp"

namespace sluice::detail {

namespace {

std::string describe_indices(int rank, const index_t* indices, const index_t* extents) {
  std::string index;
  std::string shape;
  for (int d = 0; d < rank; ++d) {
    index += (d > 0 ? ", " : "") + std::to_string(indices[d]);
    shape += (d > 0 ? " x " : "") + std::to_string(extents[d]);
  }
  return "the index " + (rank > 1 ? "(" + index + ")" : index) + " lies outside a view of " + shape + " elements";
}

}  // namespace

void reject_indices(int rank, const index_t* indices, const index_t* extents) {
  throw error(describe_indices(rank, indices, extents));
}

bounds_fault* bounds_record::sink() {
  std::call_once(is_taken_, [this] {
    if (const staging_block& taken = memory_.emplace(pools_, size_of<bounds_fault>))
      sink_ = new (taken.data()) bounds_fault;
  });
  return sink_;
}

std::string bounds_record::explanation() const {
  const bounds_fault* left = sink_;
  if (left == nullptr || !device_.is_intact() || left->state != bounds_fault::written) return {};
  return describe(left->at) + " failed: " + describe_indices(left->rank, left->indices, left->extents) +
         ", which stopped the device";
}

}  // namespace sluice::detail
