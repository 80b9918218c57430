#include "diagnose/bounds.hpp"

#include "runtime/chain.hpp"
#include "runtime/site.hpp"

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

class fault_record final : public core::extension {
 public:
  explicit fault_record(core& owner) : memory_(owner, size_of<bounds_fault>) {
    if (memory_) owner.bounds_faults = new (memory_.data()) bounds_fault;
  }

 private:
  staging_block memory_;
};

}  // namespace

bounds_fault* bounds_sink(const region& data) {
  if (data.memory == nullptr || !is_gpu(*data.memory->owner)) return nullptr;
  core& owner = *data.memory->owner;
  if (owner.bounds_faults == nullptr && !owner.is_from_before_fork()) owner.extended<fault_record>();
  return owner.bounds_faults;
}

void reject_indices(int rank, const index_t* indices, const index_t* extents) {
  throw error(describe_indices(rank, indices, extents));
}

std::string describe(const bounds_fault& found) {
  if (found.state != bounds_fault::written) return {};
  return describe(found.at) + " failed: " + describe_indices(found.rank, found.indices, found.extents);
}

}  // namespace sluice::detail
