// Running totals, through all rows.
//
// Each returns at once, with the result in a new buffer or in the one passed last, which may be the input. Operators
// must be associative, and need not be commutative. The rules of `<sluice/algorithm.hpp>` apply.
//
// On a GPU, plain sums of floating-point numbers go through CUB, whose order of additions depends on timing. Their bits
// may differ from run to run.
#pragma once

#include <sluice/detail/algorithm/cub_call.hpp>
#include <sluice/detail/algorithm/tile_scan.hpp>

#ifdef __CUDACC__
#include <cub/device/device_scan.cuh>
#endif

namespace sluice {

namespace detail {

template <class In, class T, class Op>
struct running_total {
  using state = T;
  Op op;
  scan_start<T> first;  ///< Only an exclusive scan has one
  const In* in;
  T* out;

  [[nodiscard]] SLUICE_FN T load(index_t i) const { return static_cast<T>(in[i]); }
  SLUICE_FN void store(index_t i, const partial<T>& before, const T& through) const {
    out[i] = first.has ? before.value : through;
  }
};

inline namespace SLUICE_DETAIL_COMPILER {

template <bool Exclusive, class X, class T, class Op, class Out>
Out scan_items(const site& at, X&& x, const T& init, const Op& op, const result<Out>& out) {
  refuse_temporary_borrows<X>();
  using item = item_of<X>;
  core& owner = core_among(x, out.given().value_or(Out()));
  check_types<item, T>(at, owner);
  const Out target = out.take(at, owner, shape_of(items_of(x)));
  check_apart(at, region_of(x), region_of(target), true);
  const own_uses<2> uses{reading(region_of(x)), overwriting(region_of(target))};
  const index_t count = x.size();
  note_value(init);
#ifdef __CUDACC__
  if constexpr (adds_numbers<Op, T> && std::same_as<item, T>) {
    if (is_gpu(owner) && suits_cub(count)) {
      submit_stream_call(at, uses, [count, init](const use* own, cudaStream_t stream) {
        with_scratch([&](void* scratch, std::size_t& bytes) {
          const T* from = pointer_in<T>(own[0]);
          T* to = pointer_in<T>(own[1]);
          if constexpr (Exclusive) {
            return cub::DeviceScan::ExclusiveScan(scratch, bytes, from, to, ::cuda::std::plus<>{}, init, count, stream);
          } else {
            return cub::DeviceScan::InclusiveSum(scratch, bytes, from, to, count, stream);
          }
        });
      });
      return target;
    }
  }
#endif
  scan_in_tiles(at, owner, count, uses, [&](const use* own) {
    return running_total<item, T, Op>{op, scan_start<T>{init, Exclusive}, pointer_in<item>(own[0]),
                                      pointer_in<T>(own[1])};
  });
  return target;
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace detail

inline namespace SLUICE_DETAIL_COMPILER {

/// Element `i` of the result combines the elements up to and including `i`.
template <detail::buffer_data X, detail::function_like Op = plus, detail::accumulator T = detail::item_of<X>,
          class Out = buffer<T, detail::handle_of<X>::rank>>
  requires(!detail::data<Op>)
Out inclusive_scan(X&& x, Op op = {}, detail::result_for<Out> out = {}, detail::origin where = detail::origin::here()) {
  return detail::scan_items<false>(detail::site("inclusive_scan", where), std::forward<X>(x), T{}, op, out);
}

/// Inclusive sums, in the type of the elements of `out`.
template <detail::buffer_data X, detail::buffer_data Out>
detail::handle_of<Out> inclusive_scan(X&& x, Out&& out, detail::origin where = detail::origin::here()) {
  const detail::result<detail::handle_of<Out>> target(std::forward<Out>(out));
  return detail::scan_items<false>(detail::site("inclusive_scan", where), std::forward<X>(x), detail::value_of<Out>{},
                                   plus{}, target);
}

/// Element `i` of the result combines `init` and the elements before `i`, each converted to `T`.
template <detail::buffer_data X, detail::accumulator T = detail::item_of<X>, detail::function_like Op = plus,
          class Out = buffer<T, detail::handle_of<X>::rank>>
  requires(!detail::data<Op>)
Out exclusive_scan(X&& x, T init = {}, Op op = {}, detail::result_for<Out> out = {},
                   detail::origin where = detail::origin::here()) {
  return detail::scan_items<true>(detail::site("exclusive_scan", where), std::forward<X>(x), init, op, out);
}

/// Exclusive sums from `init`, in the type of the elements of `out`.
template <detail::buffer_data X, detail::buffer_data Out>
detail::handle_of<Out> exclusive_scan(X&& x, detail::value_of<Out> init, Out&& out,
                                      detail::origin where = detail::origin::here()) {
  return sluice::exclusive_scan(std::forward<X>(x), init, plus{}, std::forward<Out>(out), where);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice
