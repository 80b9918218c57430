#include "backends/annotation.hpp"

#include <nvtx3/nvToolsExt.h>

namespace sluice::detail {

void annotation::open(const char* text) noexcept { nvtxRangePushA(text); }

void annotation::close() noexcept { nvtxRangePop(); }

}  // namespace sluice::detail
