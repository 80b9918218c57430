#pragma once

#include "task/storage.hpp"

namespace sluice::detail {

/// A record with one reference, and a block of `owner`'s pool for that kind.
storage_ref allocate_storage(const site& at, core& owner, memory_kind kind, index_t bytes);

}  // namespace sluice::detail
