// Tasks for code that speaks in CUDA streams.
//
// Data binds to device pointers and views, so take a scalar by pointer. Both calls take up to 16 arguments after `f`,
// and throw on a runtime without a GPU. Wherever a stream is taken, by Sluice or by `f`, it may be a
// `cuda::stream_ref`.
#pragma once

#include <sluice/detail/call.hpp>

namespace sluice {

namespace detail {

template <function_like F>
struct recordable_function {
  F function;
};

template <class F>
inline constexpr bool is_recordable = false;
template <class F>
inline constexpr bool is_recordable<recordable_function<F>> = true;

}  // namespace detail

/// For `on_stream`: promises that what `f` queues depends only on its arguments, and that it does nothing else.
///
/// In a loop that repeats, Sluice may then capture `f` once for each set of values and addresses, and replay it with
/// the tasks around it. So `f` may be called twice for a task, or not at all. It cannot capture variables, and what an
/// argument points to on the host must never change. If it cannot be captured it runs plainly, and the report says why.
///
/// During a capture, CUDA fails another thread's `cudaDeviceSynchronize`.
template <detail::function_like F>
[[nodiscard]] constexpr detail::recordable_function<F> recordable(F f) {
  static_assert(std::is_empty_v<F> || std::is_pointer_v<F>,
                "sluice: a recordable function cannot capture or have members; pass the values as arguments");
  return {f};
}

/// Returns at once; a worker calls `f(cudaStream_t, args...)` when the task's turn comes.
///
/// `f` queues its work on that stream and need not wait for it. It runs later, so it should capture by value. It holds
/// a lane until it returns, so code that blocks belongs in `on_host`. An exception, or a CUDA error that `f` leaves
/// behind, fails the task.
template <detail::function_like F, SLUICE_DETAIL_TYPES>
void on_stream(F&& f, SLUICE_DETAIL_PARAMETERS, detail::origin where = detail::origin::here()) {
  if constexpr (detail::is_recordable<std::decay_t<F>>) {
    detail::draft_call<detail::callee::stream_function, true, decltype(f.function)>(
        {"on_stream", where}, detail::submit_for_recording{}, f.function, SLUICE_DETAIL_ARGUMENTS);
  } else {
    detail::draft_call<detail::callee::stream_function, true, std::decay_t<F>>(
        {"on_stream", where}, detail::submit_to_worker{}, std::forward<F>(f), SLUICE_DETAIL_ARGUMENTS);
  }
}

/// Orders `stream` after the data's tasks, calls `f(args...)` on this thread, and orders later tasks after `stream`.
///
/// It waits until the tasks before it are issued, and not for their results. Use the pointers only for work that `f`
/// queues on `stream`, which may be destroyed as soon as this returns. Throws if an input is spoiled or the stream is
/// being captured, and passes on what `f` throws.
template <detail::function_like F, SLUICE_DETAIL_TYPES>
void with_stream(detail::any_stream stream, F&& f, SLUICE_DETAIL_PARAMETERS,
                 detail::origin where = detail::origin::here()) {
  detail::draft_call<detail::callee::stream_function, false, std::remove_reference_t<F>&>(
      {"with_stream", where}, detail::run_here{stream.handle}, f, SLUICE_DETAIL_ARGUMENTS);
}

/// For the function of `on_stream` or `with_stream`: device memory that lasts until the work that it queues has ended.
///
/// It is aligned to 256 bytes, and its contents are undefined. Throws in any other place, or if memory runs out.
[[nodiscard]] inline void* stream_scratch(detail::count bytes, detail::origin where = detail::origin::here()) {
  return detail::take_scratch({"stream_scratch", where}, bytes.value);
}

}  // namespace sluice
