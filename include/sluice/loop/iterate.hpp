// A loop of `for_each` stages, which stays on the chip.
#pragma once

#include <sluice/detail/iterate/typed_program.hpp>
#include <sluice/sluice.hpp>

namespace sluice {

/// As an argument of a stage: the function is passed the number of the step, from 0.
inline constexpr detail::step_marker current_step{};

/// Exchanges the contents of two buffers of the same extents, at no cost for each step. Later stages
/// see the exchange through the buffers and their slices. The handles keep their memory.
template <detail::buffer_data A, detail::buffer_data B>
  requires std::same_as<detail::handle_of<A>, detail::handle_of<B>> && (!detail::read_only_data<A>)
[[nodiscard]] detail::swap_of<detail::value_of<A>, detail::handle_of<A>::rank> swap_stage(
    A&& a, B&& b, detail::origin where = detail::origin::here()) {
  detail::refuse_temporary_borrows<A, B>();
  for (int d = 0; d < detail::handle_of<A>::rank; ++d) {
    if (a.extent(d) == b.extent(d)) continue;
    detail::reject(detail::site("swap_stage", where), "extent {} is {} for one buffer and {} for the other",
                   {d, a.extent(d), b.extent(d)});
  }
  return {a, b};
}

inline namespace SLUICE_DETAIL_COMPILER {

/// A `for_each` for `iterate`. It keeps its function and arguments, and submits nothing. See also its `reach`.
template <detail::function_like F, class... A>
[[nodiscard]] auto stage(const detail::domain<1>& indices, F&& f, A&&... args) {
  return detail::make_stage(indices, std::make_index_sequence<1>{}, std::forward<F>(f), std::forward<A>(args)...);
}

template <detail::function_like F, class... A>
[[nodiscard]] auto stage(const detail::domain<2>& indices, F&& f, A&&... args) {
  return detail::make_stage(indices, std::make_index_sequence<2>{}, std::forward<F>(f), std::forward<A>(args)...);
}

template <detail::function_like F, class... A>
[[nodiscard]] auto stage(const detail::domain<3>& indices, F&& f, A&&... args) {
  return detail::make_stage(indices, std::make_index_sequence<3>{}, std::forward<F>(f), std::forward<A>(args)...);
}

/// For `iterate`: after each `every` steps, the loop ends if `predicate(i, args...)` is true for all
/// of the indices. Arguments bind as in `for_each`, and the predicate may read anywhere.
template <detail::function_like F, class... A>
[[nodiscard]] auto until(detail::count every, const detail::domain<1>& indices, F&& predicate, A&&... args) {
  return detail::make_condition(every, indices, std::forward<F>(predicate), std::forward<A>(args)...);
}

template <detail::function_like F, class... A>
[[nodiscard]] auto until(detail::count every, const detail::domain<2>& indices, F&& predicate, A&&... args) {
  return detail::make_condition(every, indices, std::forward<F>(predicate), std::forward<A>(args)...);
}

template <detail::function_like F, class... A>
[[nodiscard]] auto until(detail::count every, const detail::domain<3>& indices, F&& predicate, A&&... args) {
  return detail::make_condition(every, indices, std::forward<F>(predicate), std::forward<A>(args)...);
}

/// Runs the stages in order, `steps` times, and returns at once. The result is that of the plain loop.
/// With an `until` among them, `steps` is the most, and it returns the number taken as a `scalar<index_t>`.
template <detail::loop_element... Parts>
auto iterate(detail::shape<1> steps, const Parts&... parts) {
  constexpr int conditions = (0 + ... + (detail::is_condition<Parts> ? 1 : 0));
  static_assert(conditions <= 1, "sluice: iterate takes one until at most");
  detail::typed_program<Parts...> program(detail::site("iterate", steps.where), parts...);
  detail::find_owner(program);
  if constexpr (conditions == 0) {
    detail::submit_iterate(program, steps.extents[0], {});
  } else {
    auto taken = detail::peer::make<scalar<index_t>>(detail::allocate(program.at, *program.owner, sizeof(index_t)));
    detail::submit_iterate(program, steps.extents[0], detail::region_of(taken));
    return taken;
  }
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice
