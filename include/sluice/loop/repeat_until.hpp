// A loop of any tasks, which the device ends.
#pragma once

#include <sluice/detail/recording.hpp>
#include <sluice/sluice.hpp>

namespace sluice {

/// Clears `done`, then repeats the tasks of `body` until they have set it at the end of a step, or
/// `max_steps` steps have run. Returns at once, with the number of steps.
///
/// `body()`, or `body(step)` with the step number from 0, is only recorded: it is called twice, now,
/// and never again. Host values in it are therefore fixed. Throws, and submits nothing, if the two
/// calls differ in their tasks, data or plain arguments, or if the body waits or has a host task.
/// Only the tasks that this thread submits are recorded.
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
