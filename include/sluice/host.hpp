// Ordinary code as a task.
#pragma once

#include <sluice/detail/call.hpp>

namespace sluice {

/// Returns at once; a worker calls `f(args...)` when the data is on the host.
///
/// Buffers bind to `std::span`, views and pointers. On a GPU those name a host copy of device memory, in which a block
/// keeps its strides. If `f` throws, what it writes is spoiled. It takes up to 16 arguments.
///
/// `f` may block without holding up unrelated tasks. It may submit tasks, and wait for data of any runtime that does
/// not depend on it, recursing as deeply as a function may. Beyond 4,096 waits at once, a task may run on the thread of
/// the one that waits for it, and then shares its `thread_local` variables. A wait that could never end throws, also
/// where the cycle crosses runtimes.
template <detail::function_like F, SLUICE_DETAIL_TYPES>
void on_host(F&& f, SLUICE_DETAIL_PARAMETERS, detail::origin where = detail::origin::here()) {
  detail::draft_call<detail::callee::host_function, false, std::decay_t<F>>(
      {"on_host", where}, detail::submit_to_worker{}, std::forward<F>(f), SLUICE_DETAIL_ARGUMENTS);
}

}  // namespace sluice
