// Tasks for code that speaks in CUDA streams.
//
// Data binds to device pointers and views, so take a scalar by pointer. Both calls take up to 16 arguments after `f`,
// and throw on a runtime without a GPU.
#pragma once

#include <sluice/detail/call.hpp>

namespace sluice {

/// Returns at once; a worker calls `f(cudaStream_t, args...)` when the task's turn comes.
///
/// `f` queues its work on that stream and need not wait for it. It runs later, so it should capture by value. It holds
/// a lane until it returns, so code that blocks belongs in `on_host`. An exception, or a CUDA error that `f` leaves
/// behind, fails the task.
template <detail::function_like F, SLUICE_DETAIL_TYPES>
void on_stream(F&& f, SLUICE_DETAIL_PARAMETERS, detail::origin where = detail::origin::here()) {
  detail::draft_call<detail::callee::stream_function, true, std::decay_t<F>>(
      {"on_stream", where}, detail::submit_to_worker{}, std::forward<F>(f), SLUICE_DETAIL_ARGUMENTS);
}

/// Orders `stream` after the data's tasks, calls `f(args...)` on this thread, and orders later tasks after `stream`.
///
/// It waits until the tasks before it are issued, and not for their results. Use the pointers only for work that `f`
/// queues on `stream`, which may be destroyed as soon as this returns. Throws if an input is spoiled or the stream is
/// being captured, and passes on what `f` throws.
template <detail::function_like F, SLUICE_DETAIL_TYPES>
void with_stream(detail::stream_handle stream, F&& f, SLUICE_DETAIL_PARAMETERS,
                 detail::origin where = detail::origin::here()) {
  detail::draft_call<detail::callee::stream_function, false, std::remove_reference_t<F>&>(
      {"with_stream", where}, detail::run_here{stream}, f, SLUICE_DETAIL_ARGUMENTS);
}

}  // namespace sluice
