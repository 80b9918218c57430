// A reduction for each segment of a buffer, balanced however the lengths are skewed.
//
// Each returns at once, with the results in a new buffer or in the one passed last. Operators must be associative and
// commutative. An empty segment gives `init`. The bits are the same at every run. The rules of `<sluice/algorithm.hpp>`
// apply.
#pragma once

#include <cmath>
#include <numbers>
#include <sluice/detail/algorithm/ragged.hpp>
#include <sluice/operators.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice {

namespace detail {
struct segments_peer;
}

/// How the elements of a buffer, counted through all its rows, are cut into segments.
class segments {
 public:
  /// `count` segments of `width` elements, which must make up the whole buffer.
  [[nodiscard]] static segments uniform(detail::count count, detail::count width,
                                        detail::origin where = detail::origin::here()) {
    const index_t extents[] = {count.value, width.value};
    detail::checked_product(detail::site("segments::uniform", where), extents, 2, 1);
    return {count.value, width.value, {}};
  }

  /// Segment `k` runs from `offsets[k]` up to `offsets[k + 1]`, as they are at the algorithm's turn.
  ///
  /// The offsets are on the device, so a small kernel and a host task check them. If they decrease or lie outside the
  /// buffer, the reduction does not run, and its result is spoiled. A `repeat_until` runs on to its end, and then all
  /// that it wrote is spoiled.
  [[nodiscard]] static segments from_offsets(const buffer<const index_t>& offsets) {
    return {offsets.empty() ? 0 : offsets.size() - 1, ragged, offsets};
  }

  /// How many segments there are.
  [[nodiscard]] index_t size() const { return count_; }

 private:
  friend struct detail::segments_peer;
  static constexpr index_t ragged = -1;
  segments(index_t count, index_t width, buffer<const index_t> offsets)
      : count_(count), width_(width), offsets_(std::move(offsets)) {}

  index_t count_;
  index_t width_;
  buffer<const index_t> offsets_;
};

namespace detail {

struct segments_peer {
  static bool is_ragged(const segments& cuts) { return cuts.width_ == segments::ragged; }
  static index_t width(const segments& cuts) { return cuts.width_; }
  static const buffer<const index_t>& offsets(const segments& cuts) { return cuts.offsets_; }
};

template <class F, class T>
struct in_segment {
  F function;

  SLUICE_FN auto operator()([[maybe_unused]] index_t segment, index_t i, const T* items) const {
    if constexpr (std::is_invocable_v<const F&, const T&>) {
      return function(items[i]);
    } else {
      return function(items[i], segment);
    }
  }
};

/// `exp` of a number up to 0. The error of a GPU's fast form grows only where the result is too small
/// to matter beside 1.
template <std::floating_point T>
SLUICE_FN T exp_of_gap(T gap) {
#ifdef __CUDA_ARCH__
  if constexpr (std::same_as<T, float>) {
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(gap) : "f"(gap * std::numbers::log2e_v<float>));
    return gap;
  } else {
    return std::exp(gap);
  }
#else
  return std::exp(gap);
#endif
}

/// A sum of exponentials, held as `sum * exp(largest)` so that it never overflows.
template <floating Item>
struct log_sum_exp {
  using T = widened_type<Item>;

  struct state {
    T largest;
    T sum;
  };

  struct lift {
    SLUICE_FN state operator()(Item item) const { return {detail::widened(item), 1}; }
  };

  struct merge {
    SLUICE_FN state operator()(const state& a, const state& b) const {
      // Equal infinities would give NaN. A NaN item does, and that ends up in the sum.
      const T gap = a.largest == b.largest ? 0 : -std::abs(a.largest - b.largest);
      const T scale = exp_of_gap(gap);
      const bool a_leads = a.largest > b.largest;
      return {a_leads ? a.largest : b.largest, (a_leads ? a.sum : b.sum) + (a_leads ? b.sum : a.sum) * scale};
    }
  } op;

  [[nodiscard]] SLUICE_FN Item finish(const partial<state>& total) const {
    return static_cast<Item>(total.has ? total.value.largest + std::log(total.value.sum)
                                       : -std::numeric_limits<T>::infinity());
  }
};

inline namespace SLUICE_DETAIL_COMPILER {

template <class X, reduction_rule Rule, class F, class Out = buffer<result_of<Rule>>>
Out reduce_each_segment(const site& at, X&& x, const segments& cuts, const Rule& rule, const F& f,
                        const result<Out>& out) {
  refuse_temporary_borrows<X>();
  const buffer<const index_t>& offsets = segments_peer::offsets(cuts);
  const index_t width = cuts.size() == 0 ? 0 : segments_peer::width(cuts);
  if (!segments_peer::is_ragged(cuts)) check_same_size(at, cuts.size() * width, x.size());
  core& owner = core_among(x, offsets, out.given().value_or(Out()));
  check_types<item_of<X>, result_of<Rule>>(at, owner);
  const Out target = out.take(at, owner, shape<1>(cuts.size()));
  for (const region& input : {region_of(x), region_of(offsets)}) check_apart(at, input, region_of(target));
  const in_segment<F, item_of<X>> item{f};
  if (segments_peer::is_ragged(cuts)) {
    reduce_segments(at, items_of(x), offsets, rule, region_of(target), item);
  } else {
    reduce_runs<index_t, index_t>(
        at, cuts.size(), length{width, region()}, rule, region_of(target), [](auto function) { return function; }, item,
        x);
  }
  return target;
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace detail

inline namespace SLUICE_DETAIL_COMPILER {

/// For each segment, `init` and its elements, each converted to `T`, combined by `op`.
template <detail::buffer_data X, detail::accumulator T, detail::function_like Op>
buffer<T> segmented_reduce(X&& x, const segments& cuts, T init, Op op, detail::result_for<buffer<T>> out = {},
                           detail::origin where = detail::origin::here()) {
  return detail::reduce_each_segment(detail::site("segmented_reduce", where), std::forward<X>(x), cuts,
                                     detail::from_initial<T, Op>{op, init}, detail::unchanged{}, out);
}

/// The same, of `f(element)` or `f(element, segment)`.
template <detail::buffer_data X, detail::accumulator T, detail::function_like Op, detail::function_like F>
buffer<T> segmented_transform_reduce(X&& x, const segments& cuts, T init, Op op, F f,
                                     detail::result_for<buffer<T>> out = {},
                                     detail::origin where = detail::origin::here()) {
  return detail::reduce_each_segment(detail::site("segmented_transform_reduce", where), std::forward<X>(x), cuts,
                                     detail::from_initial<T, Op>{op, init}, f, out);
}

/// The logarithm of each segment's sum of exponentials, in one pass and without overflow. As in
/// SciPy, an empty segment gives minus infinity, and NaN gives NaN.
template <detail::buffer_data X, detail::floating T = detail::item_of<X>>
  requires std::floating_point<detail::widened_type<T>>
buffer<T> segmented_logsumexp(X&& x, const segments& cuts, detail::result_for<buffer<T>> out = {},
                              detail::origin where = detail::origin::here()) {
  using rule = detail::log_sum_exp<T>;
  return detail::reduce_each_segment(detail::site("segmented_logsumexp", where), std::forward<X>(x), cuts, rule{},
                                     typename rule::lift{}, out);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice

SLUICE_DETAIL_DEVICE_CALLS_END
