// Stable sorts in place, through all rows.
//
// Each returns at once. Without a comparison the order is that of `<`, with NaNs of both signs last as in NumPy, in any
// order among themselves. `std::less` and `std::greater` also put them last. If a comparison is no strict weak order,
// as `a < b` is not with NaN, the order is unspecified, but no element is lost or parted from its value.
//
// On a GPU, keys of over 64 bytes and values of over 16 are moved only once, after their indices are sorted. The rules
// of `<sluice/algorithm.hpp>` apply.
#pragma once

#include <sluice/detail/algorithm/cpu_sort.hpp>
#include <sluice/detail/algorithm/gpu_sort.hpp>
#include <sluice/detail/algorithm/sequence.hpp>

namespace sluice {

namespace detail {

inline namespace SLUICE_DETAIL_COMPILER {

template <class Key, class Value, class Less>
void sort_items(const site& at, const region& keys, const region& values, const Less& less) {
  const index_t count = keys.bytes / size_of<Key>;
  if (keys.memory == nullptr) return;
  core& owner = core_of(keys);
  check_types<Key>(at, owner);
#ifdef __CUDACC__
  if (is_gpu(owner) && count > 0) {
    submit_stream_call(at, own_uses<2>{updating(keys), updating(values)},
                       [count, less](const use* own, cudaStream_t stream) {
                         detail::gpu_sort(pointer_in<Key>(own[0]), pointer_in<Value>(own[1]), count, less, stream);
                       });
    return;
  }
#endif
  if (count == 0) return;
  using body = cpu_sort<Key, Value, Less>;
  static constexpr kernel_code code{.on_cpu = [](const void* arguments, index_t first, index_t last) {
    static_cast<const body*>(arguments)->on_cpu(first, last);
  }};
  const workspace room(at, owner, 2 * count, size_of<typename body::entry>);
  own_uses<3> own{updating(keys), updating(values), overwriting(room.all())};
  draft task(at, task_kind::portable_kernel, own.data(), 3);
  task.set_arguments([&] {
    return body{less, pointer_in<Key>(own[0]), pointer_in<Value>(own[1]), pointer_in<typename body::entry>(own[2]),
                count};
  });
  task.submit_items(code, 1);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace detail

inline namespace SLUICE_DETAIL_COMPILER {

/// Sorts the elements.
template <detail::buffer_data X, detail::function_like Less = detail::ascending>
  requires(!detail::read_only_data<X> && !detail::data<Less>)
void sort(X&& x, Less less = {}, detail::origin where = detail::origin::here()) {
  detail::refuse_temporary_borrows<X>();
  detail::sort_items<detail::item_of<X>, detail::no_values>(
      detail::site("sort", where), detail::region_of(x), detail::region(), detail::order_for<detail::item_of<X>>(less));
}

/// Sorts the keys, and moves each value with its key.
template <detail::buffer_data Keys, detail::buffer_data Values, detail::function_like Less = detail::ascending>
  requires(!detail::read_only_data<Keys> && !detail::read_only_data<Values>)
void sort_by_key(Keys&& keys, Values&& values, Less less = {}, detail::origin where = detail::origin::here()) {
  detail::refuse_temporary_borrows<Keys, Values>();
  const detail::site at("sort_by_key", where);
  detail::check_same_size(at, keys.size(), values.size());
  detail::check_apart(at, detail::region_of(keys), detail::region_of(values));
  detail::sort_items<detail::item_of<Keys>, detail::item_of<Values>>(
      at, detail::region_of(keys), detail::region_of(values), detail::order_for<detail::item_of<Keys>>(less));
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice
