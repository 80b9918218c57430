// Which device `device::automatic` stands for.
#pragma once

#include <sluice/runtime.hpp>
#include <string_view>

namespace sluice::detail {

/// `name` is what SLUICE_DEVICE holds. Unless it names one GPU, the ranks of a node take the GPUs in turn.
device choose_device(std::string_view name, int rank_on_node, int (*count_gpus)());

device automatic_device();

/// The first call counts. Throws if a runtime has already taken a GPU that is not this rank's.
void set_rank_on_node(const site& at, int rank);

}  // namespace sluice::detail
