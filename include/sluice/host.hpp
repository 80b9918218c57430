#pragma once

#include <sluice/detail/call.hpp>

namespace sluice {

/// Returns at once; a worker calls `f(args...)` when the data is on the host. Buffers bind to
/// `std::span`, views and pointers. `f` may block, submit tasks, and wait for data that does not
/// depend on it. If it throws, what it writes is spoiled. Takes up to 16 arguments.
template <detail::function_like F, SLUICE_DETAIL_TYPES>
void on_host(F&& f, SLUICE_DETAIL_PARAMETERS, detail::origin where = detail::origin::here()) {
  detail::draft_call<detail::callee::host_function, false, std::decay_t<F>>(
      {"on_host", where}, detail::submit_to_worker{}, std::forward<F>(f), SLUICE_DETAIL_ARGUMENTS);
}

}  // namespace sluice
