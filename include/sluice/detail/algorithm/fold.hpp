// One thread's share of a reduction.
#pragma once

#include <concepts>
#include <sluice/detail/region.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// What a reduction or scan can carry.
template <class T>
concept accumulator = element<T> && std::default_initializable<T> && std::copyable<T>;

/// Too many parts for registers. Code that is unrolled over them, or over padding, takes minutes to compile.
template <class T>
concept bulky = alignof(T) > 32 || sizeof(T) > 48 * (alignof(T) < 8 ? alignof(T) : 8);

/// A value or none. Operators have no identity to pad with, and must see only real items.
template <class T>
struct partial {
  T value{};
  bool has = false;

  template <class Op>
  SLUICE_FN void take(const T& next, const Op& op) {
    value = has ? static_cast<T>(op(value, next)) : next;
    has = true;
  }
};

/// nvcc splits a struct that is copied inline into its bytes. This one is copied and combined only by
/// functions that are compiled once, so it stays in memory. It is whole words, which threads can exchange.
template <bulky T>
struct partial<T> {
  alignas(alignof(T) > alignof(unsigned) ? alignof(T) : alignof(unsigned)) T value;
  bool has = false;

  [[gnu::noinline]] SLUICE_FN partial() : value{} {}
  [[gnu::noinline]] SLUICE_FN partial(const T& given, bool is_given) : value(given), has(is_given) {}
  SLUICE_FN partial(const partial& other) : partial(other.value, other.has) {}
  SLUICE_FN partial& operator=(const partial& other) {
    if (this != &other) set(other.value, other.has);
    return *this;
  }

  template <class Op>
  [[gnu::noinline]] SLUICE_FN void take(const T& next, const Op& op) {
    has ? set(static_cast<T>(op(value, next)), true) : set(next, true);
  }

 private:
  [[gnu::noinline]] SLUICE_FN void set(const T& given, bool is_given) {
    value = given;
    has = is_given;
  }
};

/// The initial value enters once, ahead of the items.
template <class T, class Op>
struct from_initial {
  using state = T;
  Op op;
  T initial;

  [[nodiscard]] SLUICE_FN T finish(const partial<T>& total) const {
    return total.has ? static_cast<T>(op(initial, total.value)) : initial;
  }
};

/// An operator on values, as one on partials.
template <class Op>
struct on_partials {
  const Op& op;

  template <class T>
  SLUICE_FN partial<T> operator()(partial<T> a, const partial<T>& b) const {
    if (b.has) a.take(b.value, op);
    return a;
  }
};

/// Takes `load(i)` for `i` from `first` up to `last` in steps of `stride`, in an order that depends
/// on these numbers alone.
template <class T, class Load, class Op>
SLUICE_FN void fold_into(partial<T>& total, index_t first, index_t last, int stride, const Load& load, const Op& op) {
#ifdef __CUDA_ARCH__
  // Eight loads are in flight before the first is needed, which is what fills the memory bus.
  constexpr int batch = sizeof(T) <= 16 ? 8 : 2;
  T held[batch];
  index_t i = first;
  for (; i + index_t{batch - 1} * stride < last; i += index_t{batch} * stride) {
#pragma unroll
    for (int k = 0; k < batch; ++k) held[k] = static_cast<T>(load(i + index_t{k} * stride));
#pragma unroll
    for (int half = batch / 2; half > 0; half /= 2) {
#pragma unroll
      for (int k = 0; k < half; ++k) held[k] = static_cast<T>(op(held[k], held[k + half]));
    }
    total.take(held[0], op);
  }
  if (i >= last) return;
  const auto left = static_cast<int>(last - i);
#pragma unroll
  for (int k = 0; k < batch - 1; ++k) {
    if (k * stride < left) held[k] = static_cast<T>(load(i + index_t{k} * stride));
  }
  total.take(held[0], op);
#pragma unroll
  for (int k = 1; k < batch - 1; ++k) {
    if (k * stride < left) total.value = static_cast<T>(op(total.value, held[k]));
  }
#else
  // Separate running totals let the compiler use vector instructions without reordering anything.
  constexpr index_t totals = sizeof(T) <= 8 ? 16 : 2;
  index_t i = first;
  if (stride == 1 && last - first >= 2 * totals) {
    T held[totals];
    for (T& each : held) each = static_cast<T>(load(i++));
    for (; i + totals <= last; i += totals) {
      for (index_t k = 0; k < totals; ++k) held[k] = static_cast<T>(op(held[k], static_cast<T>(load(i + k))));
    }
    for (const T& each : held) total.take(each, op);
  }
  for (; i < last; i += stride) total.take(static_cast<T>(load(i)), op);
#endif
}

/// The same, with no more than `Loads` under way on a GPU, which spares its registers.
template <int Loads, class T, class Load, class Op>
SLUICE_FN void fold_in_turn(partial<T>& total, index_t first, index_t last, int stride, const Load& load,
                            const Op& op) {
#ifdef __CUDA_ARCH__
  constexpr int at_once = bulky<T> ? 1 : Loads;
#pragma unroll at_once
  for (index_t i = first; i < last; i += stride) total.take(static_cast<T>(load(i)), op);
#else
  fold_into(total, first, last, stride, load, op);
#endif
}

#ifdef __CUDA_ARCH__
template <bulky T, class Load, class Op>
SLUICE_FN void fold_into(partial<T>& total, index_t first, index_t last, int stride, const Load& load, const Op& op) {
  fold_in_turn<1>(total, first, last, stride, load, op);
}
#endif

}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
