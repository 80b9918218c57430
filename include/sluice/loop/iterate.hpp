// A loop of `for_each` stages, which stays on the chip.
#pragma once

#include <sluice/detail/iterate/typed_program.hpp>
#include <sluice/operators.hpp>
#include <sluice/sluice.hpp>

namespace sluice {

/// As an argument of a stage: the function is passed the number of the step, from 0.
SLUICE_DETAIL_HIDDEN inline constexpr detail::step_marker current_step{};

/// Exchanges the contents of two buffers of the same type and extents, at no cost for each step.
///
/// Unlike `std::swap`, it leaves each handle its memory, so copies and slices of the handles see the exchange. Other
/// data of the loop must lie wholly inside or outside each. Swaps that have not cancelled out by a test of `until` or
/// by the end may cost a pass over the buffers, so prefer an even `every`. Throws if the extents differ.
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

/// A `for_each` for `iterate`. It keeps its function and arguments, and submits nothing.
///
/// These give the same stage with a promise, which lets it be fused with its neighbours and work on the chip. If a
/// promise is broken, the results are undefined.
///
/// - `.reach(r)`: `f` **writes only at its own index, and reads no further than `r` from it** in any dimension. That
///   covers the buffers that the loop changes. Others stay in memory, and may be read anywhere.
/// - `.reach(r).local()`: the reach also covers the buffers that the loop only reads, and `f` touches all buffers only
///   by indexing views. Any of them may then be a tile, in 3 dimensions too.
/// - `.reach(r).periodic()`: as `local`, and the reach wraps round the extents of the buffers. `f` wraps its own
///   indices, as in `u[i + 1 == n ? 0 : i + 1]`. `.periodic({true, false})` picks dimensions.
///
/// `f` keeps its global indices and its own boundary conditions, but may then be given a tile in place of a buffer:
///
/// - Tiles overlap, so `f` may run more than once for an index. It must have no other effect.
/// - The rows of a tile are not contiguous, so in 2 or 3 dimensions its view's `data()` is null. Index it as `v(i, j)`.
///
/// Pass a buffer that `f` writes and never reads as `discard(x)`. Otherwise Sluice must assume that `f` reads it as far
/// as its reach.
///
/// With `SLUICE_CHECKED` defined, such a loop runs as launches. An access through a view beyond the reach, a write that
/// changes a neighbour, or `data()` in a local stage then spoils what the loop wrote, and the error names the stage,
/// the index and the element. Accesses through pointers are not seen.
template <detail::function_like F, class... A>
[[nodiscard]] auto stage(const detail::domain<1>& indices, F&& f, A&&... args) {
  return detail::make_stage(indices, std::make_index_sequence<1>{}, detail::no_rule{}, std::forward<F>(f),
                            std::forward<A>(args)...);
}

/// A stage over `{rows, cols}`.
template <detail::function_like F, class... A>
[[nodiscard]] auto stage(const detail::domain<2>& indices, F&& f, A&&... args) {
  return detail::make_stage(indices, std::make_index_sequence<2>{}, detail::no_rule{}, std::forward<F>(f),
                            std::forward<A>(args)...);
}

/// A stage over `{planes, rows, cols}`.
template <detail::function_like F, class... A>
[[nodiscard]] auto stage(const detail::domain<3>& indices, F&& f, A&&... args) {
  return detail::make_stage(indices, std::make_index_sequence<3>{}, detail::no_rule{}, std::forward<F>(f),
                            std::forward<A>(args)...);
}

/// A `transform_reduce` over indices for `iterate`. The last argument is `into(s)`, and later stages may read `s`.
///
/// `op` is associative and commutative, and `init` enters once. `f` runs once for each index, and may write. The stage
/// takes the promises of `stage`. The bits of the result are the same at every run on one kind of device.
template <detail::accumulator T, detail::function_like Op, detail::function_like F, class... A>
[[nodiscard]] auto reduce_stage(const detail::domain<1>& indices, T init, Op op, F&& f, A&&... args) {
  return detail::make_reduce_stage(indices, init, std::move(op), std::forward<F>(f), std::forward<A>(args)...);
}

/// A reduction over `{rows, cols}`.
template <detail::accumulator T, detail::function_like Op, detail::function_like F, class... A>
[[nodiscard]] auto reduce_stage(const detail::domain<2>& indices, T init, Op op, F&& f, A&&... args) {
  return detail::make_reduce_stage(indices, init, std::move(op), std::forward<F>(f), std::forward<A>(args)...);
}

/// A reduction over `{planes, rows, cols}`.
template <detail::accumulator T, detail::function_like Op, detail::function_like F, class... A>
[[nodiscard]] auto reduce_stage(const detail::domain<3>& indices, T init, Op op, F&& f, A&&... args) {
  return detail::make_reduce_stage(indices, init, std::move(op), std::forward<F>(f), std::forward<A>(args)...);
}

/// For `iterate`: after each `every` steps, the loop ends if `predicate(i, args...)` is true for all
/// of the indices. Arguments bind as in `for_each`, and the predicate may read anywhere.
template <detail::function_like F, class... A>
[[nodiscard]] auto until(detail::count every, const detail::domain<1>& indices, F&& predicate, A&&... args) {
  return detail::make_condition(every, indices, std::forward<F>(predicate), std::forward<A>(args)...);
}

/// A test over `{rows, cols}`.
template <detail::function_like F, class... A>
[[nodiscard]] auto until(detail::count every, const detail::domain<2>& indices, F&& predicate, A&&... args) {
  return detail::make_condition(every, indices, std::forward<F>(predicate), std::forward<A>(args)...);
}

/// A test over `{planes, rows, cols}`.
template <detail::function_like F, class... A>
[[nodiscard]] auto until(detail::count every, const detail::domain<3>& indices, F&& predicate, A&&... args) {
  return detail::make_condition(every, indices, std::forward<F>(predicate), std::forward<A>(args)...);
}

/// Runs the stages in order, `steps` times, and returns at once.
///
/// `parts` are made by `stage`, `reduce_stage`, `swap_stage` and, once at most, `until`. The result is that of the
/// plain loop: each stage sees all that those before it wrote. With an `until`, `steps` is the most, and the call
/// returns the number taken as a `scalar<index_t>`. Counters and traces show the loop as a few tasks.
///
/// It runs in one of these ways:
///
/// - **Tiles**, which take several steps in shared memory or the CPU's cache. Every stage has a reach, none reduces,
/// and
///   all have one rank; in 3 dimensions all are local. The loop changes no scalar and at most 8 buffers, whose elements
///   are aligned to 16 bytes at most, and every stage sees them whole, at its own rank. There is memory for a copy of
///   each. In a periodic loop they have the same extents.
/// - **One persistent kernel** on a GPU: a block, a cluster or a cooperative grid. It holds the reductions, the stages
/// of
///   one index on scalars, and a condition of one index on scalars. The swaps cancel out within 3 steps, and the
///   stages' arguments fit 30,000 bytes. Buffers that only stages with a reach touch stay in shared memory, as far as
///   they fit.
/// - **Launches**, in a loop on the device. Neighbouring stages share one where their reaches allow it, so
///   `iterate(1, ...)` fuses element-wise stages of reach 0.
///
/// The first way follows from the sizes. Once a loop has run for long enough, in one call or in many, it takes a few of
/// its steps in each way, times them, and keeps the fastest. A loop with a reduction, or one inside `repeat_until`,
/// keeps the first.
///
/// A long run is cut into launches of bounded length, so that other lanes get their turn and a display's watchdog does
/// not fire. Cooperative grids take turns on a GPU: a second loop or a team that needs one may wait for the whole of
/// the first. Tiles that stay on the chip for many rounds need one too.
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
