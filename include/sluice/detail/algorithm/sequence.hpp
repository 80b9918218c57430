// The inputs and outputs of algorithms.
#pragma once

#include <limits>
#include <optional>
#include <sluice/counted.hpp>
#include <sluice/detail/algorithm/flat_view.hpp>
#include <sluice/detail/algorithm/fold.hpp>
#include <sluice/detail/algorithm/number.hpp>
#include <sluice/detail/bound.hpp>
#include <sluice/range.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// How many items there are: `bound`, or fewer if a count on the device says so.
struct length {
  static constexpr index_t unbounded = std::numeric_limits<index_t>::max() / 4;
  index_t bound = 0;
  region count;
};

/// A task that is also given its count might change it while it runs. This then points `items` at a
/// copy, which lasts as long as the result.
template <class... A>
[[nodiscard]] workspace steady(const site& at, length& items, const A&... arguments) {
  bool is_given = false;
  [[maybe_unused]] const auto note = [&](const region& data) {
    is_given = is_given || data.memory == items.count.memory;
  };
  (visit_data(arguments, note), ...);
  if (!is_given || items.count.memory == nullptr) return {};
  workspace copy(at, core_of(items.count), 1, size_of<index_t>);
  copy_bytes(at, items.count, copy.all());
  items.count = copy.all();
  return copy;
}

/// A `length` in a kernel.
struct device_length {
  index_t bound;
  const index_t* count;

  [[nodiscard]] SLUICE_FN index_t get() const { return count == nullptr ? bound : greatest(0, least(bound, *count)); }
};

/// `n`, a `range` or a count on the device, with the caller's line.
struct index_span {
  range indices;
  region count;
  origin where;

  template <std::convertible_to<range> R>
  index_span(R all, origin at = origin::here()) : indices(all), where(at) {}
  index_span(const scalar<index_t>& on_device, origin at = origin::here())
      : indices(length::unbounded), count(region_of(on_device)), where(at) {}

  [[nodiscard]] length checked(const site& at) const {
    return {.bound = checked_items(at, &indices, 1), .count = count};
  }
};

template <class X>
inline constexpr bool is_counted = false;
template <class T>
inline constexpr bool is_counted<counted<T>> = true;

/// A buffer of any rank, a borrow, or a `counted`.
template <class X>
concept sequence = buffer_data<X> || is_counted<std::remove_cvref_t<X>>;

/// A sequence, or a block.
template <class X>
concept traversable = sequence<X> || block_data<X>;

template <traversable X>
const auto& items_of(const X& x) {
  if constexpr (is_counted<X>) {
    return x.items;
  } else {
    return static_cast<const handle_of<X>&>(x);
  }
}

template <traversable X>
using item_of = value_of<decltype(items_of(std::declval<const std::remove_cvref_t<X>&>()))>;

/// What a kernel indexes the elements of `X` through, as `Item`s.
template <traversable X, class Item>
struct indexed_type : std::type_identity<Item*> {};
template <traversable X, class Item>
  requires block_data<X>
struct indexed_type<X, Item> : std::type_identity<flat_view<Item, handle_of<X>::rank>> {};

template <traversable X, class Item = item_of<X>>
using output_of = typename indexed_type<X, Item>::type;
template <traversable X>
using input_of = output_of<X, const item_of<X>>;

template <traversable X>
length length_of(const X& x) {
  if constexpr (is_counted<X>) {
    return {.bound = x.items.size(), .count = region_of(x.count)};
  } else {
    return {.bound = x.size(), .count = {}};
  }
}

template <array_data X>
shape<X::rank> shape_of(const X& x) {
  shape<X::rank> extents;
  for (int d = 0; d < X::rank; ++d) extents.extents[d] = x.extent(d);
  return extents;
}

template <class T, int N>
buffer<T, N> unwritten_buffer(const site& at, core& owner, const shape<N>& extents) {
  return peer::make<buffer<T, N>>(allocate(at, owner, checked_product(at, extents.extents, N, size_of<T>)), 0, extents);
}

inline void check_same_size(const site& at, index_t needed, index_t given) {
  if (needed != given) reject(at, "{} elements are needed, and the buffer has {}", {needed, given});
}

template <class T>
constexpr void refuse_foreign_floats() {
#ifdef __NVCC__
  static_assert(!builtin_float<T> || sizeof(T) >= sizeof(float),
                "sluice: nvcc has no device code for _Float16 and __bf16; use __half or __nv_bfloat16");
#endif
}

/// Device code takes a `long double` for a `double`, and so would misread memory.
template <class... T>
void check_types([[maybe_unused]] const site& at, [[maybe_unused]] const core& owner) {
  (refuse_foreign_floats<T>(), ...);
  if constexpr (one_of<long double, T...>) {
    if (is_gpu(owner)) reject(at, "a GPU has no long double; use double, or a runtime on the CPU");
  }
}

/// An algorithm's last argument: where the result goes, or nothing for new memory.
template <class Handle>
class result {
 public:
  result() = default;
  template <class Given>
    requires std::convertible_to<const std::remove_cvref_t<Given>&, const Handle&> && (data<Given> || !data<Handle>)
  result(Given&& given) : given_(static_cast<const Handle&>(given)) {
    refuse_temporary_borrows<Given>();
  }

  [[nodiscard]] const std::optional<Handle>& given() const { return given_; }

  [[nodiscard]] Handle take(const site& at, core& owner) const
    requires scalar_data<Handle>
  {
    return given_ ? *given_ : peer::make<Handle>(allocate(at, owner, size_of<typename Handle::value_type>));
  }

  template <int N>
  [[nodiscard]] Handle take(const site& at, core& owner, const shape<N>& extents) const {
    if constexpr (N == Handle::rank) {
      if (!given_) return unwritten_buffer<typename Handle::value_type>(at, owner, extents);
    }
    Handle target = given_.value_or(Handle());
    check_same_size(at, checked_product(at, extents.extents, N, 1), target.size());
    return target;
  }

 private:
  std::optional<Handle> given_;
};

/// Not deduced from the argument, which may be a borrow or be absent.
template <class Handle>
using result_for = const std::type_identity_t<result<Handle>>&;

template <class F, class... Items>
using mapped = std::remove_cvref_t<std::invoke_result_t<const F&, const Items&...>>;

struct unchanged {
  template <class T>
  SLUICE_FN const T& operator()(const T& item) const {
    return item;
  }
};

/// `f` of the element at an index, as a function that `draft_bound` takes.
template <class F, class... Input>
struct at_index {
  F function;

  SLUICE_FN auto operator()(index_t i, Input... items) const { return function(items[i]...); }
};

}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
