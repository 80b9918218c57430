// What a GPU can do. No other file asks it.
#pragma once

#include <sluice/config.hpp>
#include <string>
#include <string_view>

namespace sluice::detail::cuda {

struct capabilities {
  int architecture = 0;  ///< As in sm_90
  index_t processors = 0;
  index_t threads_of_a_processor = 0;
  index_t widest_pitch = 0;

  bool has_pools = false;                      ///< If not, memory comes from `cudaMalloc`
  int largest_cluster = 0;                     ///< Larger groups of blocks are launched cooperatively
  bool has_cooperative_launch = false;         ///< If not, one block does the work of such a group
  bool has_programmatic_launch = false;        ///< If not, a graph has plain edges
  bool has_concurrent_managed_access = false;  ///< If not, managed memory counts as the device's
  bool has_virtual_memory = false;             ///< If not, `spill` is refused
  index_t shared_bytes = 0;                    ///< The most that a block may ask for
  index_t cache_bytes = 0;
};

/// What the GPU says, less what `SLUICE_TEST_MASK` names.
capabilities capabilities_of(int ordinal);
/// That one member, for the text of an error.
int architecture_of(int ordinal) noexcept;

/// As of a GPU that lacks what the list names, between commas. Throws for an unknown name.
capabilities masked(capabilities real, std::string_view names);

/// Whether the first GPU can reach the memory of the second.
bool can_reach(int ordinal, int peer) noexcept;

/// What to do when a program has no code for a GPU.
std::string advice_on_missing_code(int architecture);

}  // namespace sluice::detail::cuda
