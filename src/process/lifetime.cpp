#include "process/lifetime.hpp"

#include "base/prefetch.hpp"

namespace sluice::detail {

alignas(cache_line) constinit process_lifetime this_process;

}  // namespace sluice::detail
