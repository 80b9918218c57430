// Element-wise tasks.
//
// Each returns at once. The rules of `<sluice/algorithm.hpp>` apply.
#pragma once

#include <sluice/detail/algorithm/sequence.hpp>
#include <sluice/for_each.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice {

namespace detail {

/// A count on the device, with the caller's line.
struct device_count {
  region count;
  origin where;

  device_count(const scalar<index_t>& on_device, origin at = origin::here()) : count(region_of(on_device)), where(at) {}
};

template <class Bound, class Items>
struct on_element {
  Bound function;
  Items items;

  SLUICE_FN void operator()(index_t i) const { function(items[i]); }
};

template <class F, class Output, class... Input>
struct store_mapped {
  F function;

  SLUICE_FN void operator()(index_t i, Output out, Input... items) const {
    out[i] = static_cast<typename reach<Output>::element>(function(items[i]...));
  }
};

template <class T, class Output>
struct store_counting {
  SLUICE_FN void operator()(index_t i, Output out, T start, T step) const {
    if constexpr (narrow_float<T>) {
      // These cannot count far themselves.
      out[i] = static_cast<T>(detail::widened(start) + static_cast<double>(i) * detail::widened(step));
    } else if constexpr (any_integer<T> && !std::same_as<T, bool>) {
      // The product may overflow where the element does not.
      using wrapping =
          std::conditional_t<(sizeof(T) > 8), uint128, std::conditional_t<(sizeof(T) > 4), std::uint64_t, unsigned>>;
      out[i] = static_cast<T>(static_cast<wrapping>(start) + static_cast<wrapping>(i) * static_cast<wrapping>(step));
    } else {
      out[i] = static_cast<T>(start + static_cast<T>(i) * step);
    }
  }
};

/// Whether a function of an element can change it.
template <class F>
constexpr bool may_write_first() {
  if constexpr (std::same_as<parameters_of<F>, open_parameters>) {
    return true;
  } else {
    return mutable_reference<typename parameters_of<F>::template at<0>>;
  }
}

inline namespace SLUICE_DETAIL_COMPILER {

/// A kernel body that calls `each(i)` for as many items as it then finds. It is planned as `shares`.
template <class Each>
struct each_of_length {
  Each each;
  device_length items;
  index_t shares;

  void on_cpu(index_t first, index_t last) const {
    const index_t count = items.get();
    const auto start = [&](index_t share) { return share * (count / shares) + share * (count % shares) / shares; };
    const Each local = each;
    for (index_t i = start(first), end = start(last); i < end; ++i) local(i);
  }

#ifdef __CUDACC__
  __device__ void on_gpu() const {
    const index_t count = items.get();
    const index_t stride = static_cast<index_t>(gridDim.x) * block_threads;
#pragma unroll 1
    for (index_t i = static_cast<index_t>(blockIdx.x) * block_threads + threadIdx.x; i < count; i += stride) each(i);
  }
#endif
};

template <class Each>
void submit_each(draft& task, const length& items, const use& count, Each each) {
  constexpr index_t enough_threads = 1 << 18;
  const index_t shares = items.count.memory == nullptr ? items.bound : least(items.bound, enough_threads);
  task.set_arguments([&] {
    return each_of_length<Each>{std::move(each), device_length{items.bound, pointer_in<index_t>(count)}, shares};
  });
  task.submit_items(kernel<each_of_length<Each>>::code(), shares);
}

template <class F, class... A>
void submit_indices(const site& at, length items, F&& f, A&&... args) {
  const workspace count = steady(at, items, args...);
  const auto finish = [&](draft& task, auto function, const use* own) {
    submit_each(task, items, own[0], std::move(function));
  };
  draft_bound<index_t>(at, own_uses<1>{reading(items.count)}, finish, std::forward<F>(f), std::forward<A>(args)...);
}

template <class X, class F, class... A>
void submit_elements(const site& at, const X& x, intent declared, F&& f, A&&... args) {
  using handle = std::remove_cvref_t<decltype(items_of(x))>;
  using item = std::conditional_t<may_write_first<F>(), typename handle::element_type, const item_of<X>>;
  length items = length_of(x);
  if (items.bound > 0) check_types<item_of<X>>(at, core_among(items_of(x)));
  const workspace count = steady(at, items, args...);
  const use elements{.data = region_of(items_of(x)), .mode = mode_of(declared, std::is_const_v<item>)};
  const auto finish = [&]<class Bound>(draft& task, Bound function, const use* own) {
    using output = output_of<X, item>;
    const auto placed = placed_as<output>(pointer_in<item>(own[1]), items_of(x), at);
    submit_each(task, items, own[0], on_element<Bound, output>{std::move(function), placed});
  };
  draft_bound<item&>(at, own_uses<2>{reading(items.count), elements}, finish, std::forward<F>(f),
                     std::forward<A>(args)...);
}

template <class Out, class F, class X, class... Others>
Out map_into(const site& at, const result<Out>& out, const F& f, X&& x, Others&&... others) {
  refuse_temporary_borrows<X, Others...>();
  (check_same_size(at, x.size(), others.size()), ...);
  core& owner = core_among(x, out.given().value_or(Out()));
  check_types<value_of<Out>, item_of<X>, item_of<Others>...>(at, owner);
  const Out target = out.take(at, owner, shape_of(items_of(x)));
  for (const region& input : {region_of(x), region_of(others)...}) check_apart(at, input, region_of(target), true);
  submit_indices(at, length_of(x), store_mapped<F, output_of<Out>, input_of<X>, input_of<Others>...>{f},
                 discard(target), x, others...);
  return target;
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace detail

inline namespace SLUICE_DETAIL_COMPILER {

/// Calls `f(element, args...)` for each element. `f` reads it through a value or a const reference, and may change it
/// through a reference; a templated `f` is taken to change it. Takes up to 16 arguments after `f`.
template <detail::traversable X, detail::function_like F, SLUICE_DETAIL_TYPES>
void for_each(X&& x, F&& f, SLUICE_DETAIL_PARAMETERS, detail::origin where = detail::origin::here()) {
  detail::refuse_temporary_borrows<X>();
  detail::submit_elements(detail::site("for_each", where), x, detail::intent::inferred, std::forward<F>(f),
                          SLUICE_DETAIL_ARGUMENTS);
}

/// The same, of `reads(x)` or `discard(x)`, which overrides what `f` says.
template <detail::array_data Handle, detail::intent Intent, detail::function_like F, SLUICE_DETAIL_TYPES>
void for_each(const detail::with_intent<Handle, Intent>& x, F&& f, SLUICE_DETAIL_PARAMETERS,
              detail::origin where = detail::origin::here()) {
  detail::submit_elements(detail::site("for_each", where), x.handle, Intent, std::forward<F>(f),
                          SLUICE_DETAIL_ARGUMENTS);
}

/// Calls `f(i, args...)` for each `i` below the value that a `scalar<index_t>` has at the task's turn.
template <detail::function_like F, class... A>
void for_each(const detail::device_count& count, F&& f, A&&... args) {
  const detail::length items{.bound = detail::length::unbounded, .count = count.count};
  detail::submit_indices(detail::site("for_each", count.where), items, std::forward<F>(f), std::forward<A>(args)...);
}

/// `f` of each element, in a new buffer of the same shape.
template <detail::array_data X, detail::function_like F,
          class Out = buffer<detail::mapped<F, detail::item_of<X>>, detail::handle_of<X>::rank>>
  requires(!detail::data<F>)
Out transform(X&& x, F f, detail::origin where = detail::origin::here()) {
  return detail::map_into(detail::site("transform", where), detail::result<Out>(), f, std::forward<X>(x));
}

/// The same, converted to the elements of `out`, which may be `x` itself.
template <detail::array_data X, detail::function_like F, detail::array_data Out>
  requires(!detail::data<F>)
detail::handle_of<Out> transform(X&& x, F f, Out&& out, detail::origin where = detail::origin::here()) {
  const detail::result<detail::handle_of<Out>> target(std::forward<Out>(out));
  return detail::map_into(detail::site("transform", where), target, f, std::forward<X>(x));
}

/// `f` of each pair of elements.
template <detail::array_data X, detail::array_data Y, detail::function_like F,
          class Out = buffer<detail::mapped<F, detail::item_of<X>, detail::item_of<Y>>, detail::handle_of<X>::rank>>
  requires(!detail::data<F>)
Out transform(X&& x, Y&& y, F f, detail::origin where = detail::origin::here()) {
  return detail::map_into(detail::site("transform", where), detail::result<Out>(), f, std::forward<X>(x),
                          std::forward<Y>(y));
}

/// `f` of each pair, converted to the elements of `out`, which may be `x` or `y` itself.
template <detail::array_data X, detail::array_data Y, detail::function_like F, detail::array_data Out>
detail::handle_of<Out> transform(X&& x, Y&& y, F f, Out&& out, detail::origin where = detail::origin::here()) {
  const detail::result<detail::handle_of<Out>> target(std::forward<Out>(out));
  return detail::map_into(detail::site("transform", where), target, f, std::forward<X>(x), std::forward<Y>(y));
}

/// Sets element `i` to `start + i * step`.
template <detail::array_data X, class T = detail::item_of<X>>
  requires detail::number<T>
void iota(X&& x, std::type_identity_t<T> start = static_cast<T>(0), std::type_identity_t<T> step = static_cast<T>(1),
          detail::origin where = detail::origin::here()) {
  const detail::length items = detail::length_of(x);
  const detail::site at("iota", where);
  if (!x.empty()) detail::check_types<T>(at, detail::core_among(x));
  detail::submit_indices(at, items, detail::store_counting<T, detail::output_of<X, T>>{}, discard(std::forward<X>(x)),
                         start, step);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice

SLUICE_DETAIL_DEVICE_CALLS_END
