// Tasks for code that speaks in CUDA streams.
#pragma once

#include <sluice/detail/call.hpp>

namespace sluice {

/// Returns at once; a worker calls `f(cudaStream_t, args...)` when the task's turn comes. `f` queues
/// its work on that stream and need not wait for it. Data binds to device pointers and views.
/// Throws on a runtime without a GPU. Takes up to 16 arguments.
template <detail::function_like F, SLUICE_DETAIL_TYPES>
void on_stream(F&& f, SLUICE_DETAIL_PARAMETERS, detail::origin where = detail::origin::here()) {
  detail::draft_call<detail::callee::stream_function, true, std::decay_t<F>>(
      {"on_stream", where}, detail::submit_to_worker{}, std::forward<F>(f), SLUICE_DETAIL_ARGUMENTS);
}

/// Orders `stream` after the data's tasks, calls `f(args...)` on this thread, and orders later tasks
/// after `stream`, which may then be destroyed. Waits until the tasks before it are issued. Throws
/// if an input is spoiled, and passes on what `f` throws. Takes up to 16 arguments.
template <detail::function_like F, SLUICE_DETAIL_TYPES>
void with_stream(detail::stream_handle stream, F&& f, SLUICE_DETAIL_PARAMETERS,
                 detail::origin where = detail::origin::here()) {
  detail::draft_call<detail::callee::stream_function, false, std::remove_reference_t<F>&>(
      {"with_stream", where}, detail::run_here{stream}, f, SLUICE_DETAIL_ARGUMENTS);
}

}  // namespace sluice
