#include "backends/cuda/graphs/patched_node.hpp"

#include <cstring>

namespace sluice::detail::cuda {

patched_node::patched_node(cudaGraphNode_t node, const gate& entrance, const task* first)
    : node_(node), entrance_(entrance) {
  if (first != nullptr) remember(*first);
}

void patched_node::set(const graph& in, task* next) {
  if (is_enabled_ != (next != nullptr)) {
    check(cudaGraphNodeSetEnabled(in.executable(), node_, next != nullptr ? 1 : 0), "cudaGraphNodeSetEnabled");
    is_enabled_ = next != nullptr;
  }
  if (next == nullptr || holds(*next)) return;
  code_ = nullptr;
  launch made = in.tools().shaper.alone(*next, entrance_);
  in.patch(node_, made);
  remember(*next);
}

bool patched_node::holds(const task& next) const {
  return code_ == next.code && entry_ == next.entry && has_size_of(next) &&
         std::memcmp(arguments_.data(), next.arguments, arguments_.size()) == 0;
}

void patched_node::remember(const task& given) {
  items_ = given.items;
  shape_ = given.shape;
  if (given.code->argument_bytes > largest_table_row) return;
  const auto* bytes = static_cast<const std::byte*>(given.arguments);
  arguments_.assign(bytes, bytes + given.code->argument_bytes);
  code_ = given.code;
  entry_ = given.entry;
}

}  // namespace sluice::detail::cuda
