// Algorithms that keep some elements, in order.
//
// Each returns at once, and the count stays on the device. An output passed last needs room for every input element;
// what lies past the count keeps its values. The rules of `<sluice/algorithm.hpp>` apply.
#pragma once

#include <sluice/detail/algorithm/cub_call.hpp>
#include <sluice/detail/algorithm/tile_scan.hpp>

#ifdef __CUDACC__
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>
#endif

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice {

/// The result of `reduce_by_key`. `counted{runs.values, runs.count}` passes its values on.
template <detail::element Key, detail::element T>
struct keyed {
  /// The first key of each run.
  buffer<Key> keys;
  /// The total of each run.
  buffer<T> values;
  /// How many runs there are.
  scalar<index_t> count;
};

namespace detail {

template <class Predicate>
struct where_true {
  Predicate holds;

  template <class T>
  SLUICE_FN bool operator()(const T* items, index_t i) const {
    return holds(items[i]);
  }
};

struct where_new {
  template <class T>
  SLUICE_FN bool operator()(const T* items, index_t i) const {
    return i == 0 || !detail::is_equal(items[i - 1], items[i]);
  }
};

template <class T, class Keeps>
struct compaction {
  using state = index_t;
  Keeps keeps;
  const T* in;
  T* out;
  index_t* count;
  index_t items;
  plus op{};
  scan_start<index_t> first{0, true};

  [[nodiscard]] SLUICE_FN index_t load(index_t i) const { return keeps(in, i) ? 1 : 0; }
  SLUICE_FN void store(index_t i, const partial<index_t>& before, index_t through) const {
    if (through != before.value) out[before.value] = in[i];
    if (i == items - 1) *count = through;
  }
};

template <class Key, class T, class Op>
struct run_totals {
  /// How many runs have begun, and the total of the last.
  struct state {
    index_t runs;
    T total;
  };
  struct restart {
    Op inner;
    SLUICE_FN state operator()(const state& a, const state& b) const {
      return {a.runs + b.runs, b.runs > 0 ? b.total : static_cast<T>(inner(a.total, b.total))};
    }
  };

  restart op;
  const Key* keys;
  const T* values;
  Key* keys_out;
  T* values_out;
  index_t* count;
  index_t items;
  scan_start<state> first{};

  [[nodiscard]] SLUICE_FN state load(index_t i) const { return {where_new{}(keys, i) ? 1 : 0, values[i]}; }
  SLUICE_FN void store(index_t i, const partial<state>& before, const state& through) const {
    if (!before.has || before.value.runs != through.runs) keys_out[through.runs - 1] = keys[i];
    if (i == items - 1 || where_new{}(keys, i + 1)) values_out[through.runs - 1] = through.total;
    if (i == items - 1) *count = through.runs;
  }
};

template <class T>
buffer<T> room_for(const site& at, core& owner, index_t items, const buffer<T>* given) {
  if (given == nullptr) return unwritten_buffer<T>(at, owner, shape<1>(items));
  if (given->size() < items) check_same_size(at, items, given->size());
  return *given;
}

/// The scalar for a count, which is zero already if there are no items to count.
inline scalar<index_t> count_for(const site& at, core& owner, index_t items, const scalar<index_t>* given) {
  scalar<index_t> count = given != nullptr ? *given : result<scalar<index_t>>().take(at, owner);
  if (items == 0) fill_bytes(at, region_of(count), &items, size_of<index_t>);
  return count;
}

inline namespace SLUICE_DETAIL_COMPILER {

template <class X, class Keeps, class T = item_of<X>>
counted<T> select_items(const site& at, X&& x, const Keeps& keeps, const std::optional<counted<T>>& out) {
  refuse_temporary_borrows<X>();
  const index_t items = x.size();
  core& owner = out ? core_among(out->count) : core_among(x);
  check_types<T>(at, owner);
  const counted<T> target{room_for(at, owner, items, out ? &out->items : nullptr),
                          count_for(at, owner, items, out ? &out->count : nullptr)};
  check_apart(at, region_of(x), region_of(target.items));
  const own_uses<3> uses{reading(region_of(x)), updating(region_of(target.items)),
                         overwriting(region_of(target.count))};
#ifdef __CUDACC__
  // CUB's unique also compares its padding, which a user's `==` must not see. CUB holds items in
  // registers, and needs a default constructor for that.
  if constexpr (std::same_as<Keeps, where_new> ? std::is_arithmetic_v<T> : !bulky<T> && std::default_initializable<T>) {
    const bool replays_only_as_kernels = !known_by_bytes<Keeps> && captures_own_call(owner, uses);
    if (is_gpu(owner) && suits_cub(items) && !replays_only_as_kernels) {
      submit_stream_call(at, uses, [items, keeps](const use* own, cudaStream_t stream) {
        with_scratch([&](void* scratch, std::size_t& bytes) {
          const T* from = pointer_in<T>(own[0]);
          T* to = pointer_in<T>(own[1]);
          auto* count = pointer_in<index_t>(own[2]);
          if constexpr (std::same_as<Keeps, where_new>) {
            return cub::DeviceSelect::Unique(scratch, bytes, from, to, count, items, stream);
          } else {
            return cub::DeviceSelect::If(scratch, bytes, from, to, count, items, keeps.holds, stream);
          }
        });
      });
      return target;
    }
  }
#endif
  scan_in_tiles(at, owner, items, uses, [&](const use* own) {
    return compaction<T, Keeps>{keeps, pointer_in<T>(own[0]), pointer_in<T>(own[1]), pointer_in<index_t>(own[2]),
                                items};
  });
  return target;
}

template <class Key, class T, class Op>
void reduce_runs_of_keys(const site& at, core& owner, index_t items, const own_uses<5>& uses, const Op& op) {
#ifdef __CUDACC__
  // CUB keeps a run's last key, which for zeros of both signs is not the first.
  if constexpr (adds_numbers<Op, T> && std::integral<Key>) {
    if (is_gpu(owner) && items > 0 && items <= std::numeric_limits<int>::max() / 2) {
      submit_stream_call(at, uses, [items](const use* own, cudaStream_t stream) {
        with_scratch([&](void* scratch, std::size_t& bytes) {
          return cub::DeviceReduce::ReduceByKey(scratch, bytes, pointer_in<const Key>(own[0]), pointer_in<Key>(own[2]),
                                                pointer_in<const T>(own[1]), pointer_in<T>(own[3]),
                                                pointer_in<index_t>(own[4]), plus{}, static_cast<int>(items), stream);
        });
      });
      return;
    }
  }
#endif
  scan_in_tiles(at, owner, items, uses, [&](const use* own) {
    using job = run_totals<Key, T, Op>;
    return job{typename job::restart{op},
               pointer_in<Key>(own[0]),
               pointer_in<T>(own[1]),
               pointer_in<Key>(own[2]),
               pointer_in<T>(own[3]),
               pointer_in<index_t>(own[4]),
               items};
  });
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace detail

inline namespace SLUICE_DETAIL_COMPILER {

/// The elements for which `holds` is true. It may be asked about an element more than once.
template <detail::buffer_data X, detail::function_like Predicate, class T = detail::item_of<X>>
counted<T> copy_if(X&& x, Predicate holds, const std::type_identity_t<std::optional<counted<T>>>& out = {},
                   detail::origin where = detail::origin::here()) {
  return detail::select_items(detail::site("copy_if", where), std::forward<X>(x), detail::where_true<Predicate>{holds},
                              out);
}

/// The first element of each run of equal neighbours. Each NaN is a run of its own.
template <detail::buffer_data X, class T = detail::item_of<X>>
counted<T> unique(X&& x, const std::type_identity_t<std::optional<counted<T>>>& out = {},
                  detail::origin where = detail::origin::here()) {
  return detail::select_items(detail::site("unique", where), std::forward<X>(x), detail::where_new{}, out);
}

/// For each run of equal neighbouring keys, its first key and its values combined in order by an associative `op`.
///
/// Each NaN key is a run of its own. On a GPU, plain sums of floating-point numbers may go through CUB, and their bits
/// may then differ from run to run.
template <detail::buffer_data Keys, detail::buffer_data Values, detail::function_like Op = plus,
          class Key = detail::item_of<Keys>, detail::accumulator T = detail::item_of<Values>>
keyed<Key, T> reduce_by_key(Keys&& keys, Values&& values, Op op = {},
                            const std::type_identity_t<std::optional<keyed<Key, T>>>& out = {},
                            detail::origin where = detail::origin::here()) {
  using namespace detail;
  refuse_temporary_borrows<Keys, Values>();
  const site at("reduce_by_key", where);
  const index_t items = keys.size();
  check_same_size(at, items, values.size());
  core& owner = out ? core_among(out->count) : core_among(keys, values);
  check_types<Key, T>(at, owner);
  const keyed<Key, T> target{room_for(at, owner, items, out ? &out->keys : nullptr),
                             room_for(at, owner, items, out ? &out->values : nullptr),
                             count_for(at, owner, items, out ? &out->count : nullptr)};
  const own_uses<5> uses{reading(region_of(keys)), reading(region_of(values)), updating(region_of(target.keys)),
                         updating(region_of(target.values)), overwriting(region_of(target.count))};
  for (const std::size_t output : {2U, 3U}) {
    for (std::size_t other = 0; other < output; ++other) check_apart(at, uses[other].data, uses[output].data);
  }
  reduce_runs_of_keys<Key, T>(at, owner, items, uses, op);
  return target;
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice

SLUICE_DETAIL_DEVICE_CALLS_END
