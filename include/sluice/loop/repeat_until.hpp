// A loop of any tasks, which the device ends.
#pragma once

#include <sluice/detail/recording.hpp>
#include <sluice/sluice.hpp>

namespace sluice {

/// Clears `done`, then repeats the tasks of `body` until they have set it at the end of a step, or `max_steps` steps
/// have run. Returns at once, with the number of steps.
///
/// `body()`, or `body(step)` with the step number from 0 as a `const scalar<index_t>&`, is only recorded: it is called
/// twice, now, and never again. Host values in it are therefore fixed. It may hold kernels, copies, fills, algorithms,
/// teams, FFTs, `on_stream`, `iterate` and further loops. Only the tasks that this thread submits are recorded; those
/// of other threads run outside the loop.
///
/// The loop is one task: if a task in it fails, all that it writes is spoiled. All temporaries of one step are live at
/// once, for the whole loop. A loop of the same shape reuses the graph, even with other data and values.
///
/// **What is refused.** The call passes on what the body throws, and submits nothing. It also throws if the body:
///
/// - swaps or rebinds a handle, or moves a slice: write into the same data, use `copy`, or hold two steps;
/// - keeps data that it made, as in `total = sum(x)`: make it before the loop, and write `sum(x, total)`;
/// - changes a plain argument or a size: keep the value in a `scalar`, or work it out from the step number;
/// - submits other tasks the second time: decide on the device;
/// - waits, which includes `with_stream` and `pipeline`, or calls `on_host` or `borrow`, or submits a message;
/// - could write the step number: take it by value, or as `const index_t&`;
/// - gives `on_stream` an argument that owns memory, such as a `std::string`: capture it in the function;
/// - uses another runtime than that of `done`.
///
/// **What is not detected.** Changes are found by comparing the two calls. These can be missed, and every step then
/// uses the values of the first call:
///
/// - a lambda's captures, and a functor's members;
/// - an argument of a class that is no plain struct, such as a `std::pair` of doubles (complex numbers are compared);
/// - under clang++, a plain struct with padding, or one of over 256 bytes with floating-point members;
/// - a change that begins after the second call.
///
/// **Stream calls.** On a GPU, the function of an `on_stream` is captured each time that the loop is entered, perhaps
/// more than once, so it should do nothing but queue work. CUB's algorithms and FFTs are captured too. During a
/// capture, another thread's `cudaDeviceSynchronize` can fail. A loop without stream calls captures nothing.
///
/// A capture fails if the function synchronises or allocates, as a library's first call may. The loop is then
/// *driven from the host*: a worker submits each step, calls the functions again, and waits for `done`. The results are
/// the same, and the caller still does not wait. Later entries try a graph again, ever more rarely while it keeps
/// failing. A body with over 256 KiB of arguments is also driven from the host, and so is every loop when
/// `runtime_options::replay` is off. `runtime_stats::host_driven_loops` counts these entries.
template <class Body>
  requires std::invocable<Body&> || std::invocable<Body&, const scalar<index_t>&>
scalar<index_t> repeat_until(const scalar<bool>& done, detail::count max_steps, Body&& body,
                             detail::origin where = detail::origin::here()) {
  const detail::site at("repeat_until", where);
  const detail::region flag = detail::region_of(done);
  auto step = detail::peer::make<scalar<index_t>>(detail::allocate(at, detail::core_of(flag), sizeof(index_t)));
  auto one_step = [&] {
    if constexpr (std::invocable<Body&, const scalar<index_t>&>) {
      static_cast<void>(body(std::as_const(step)));
    } else {
      static_cast<void>(body());
    }
  };
  detail::submit_loop(
      at, flag, detail::region_of(step), max_steps.value,
      [](void* context) { (*static_cast<decltype(one_step)*>(context))(); }, &one_step);
  return step;
}

}  // namespace sluice
