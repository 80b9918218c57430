// Atomic updates that work in a task on either back end.
//
// Each takes a reference or a pointer to a number of 4 or 8 bytes, and returns what it held before. None orders other
// memory.
#pragma once

#include <concepts>
#include <cstring>
#include <sluice/config.hpp>
#include <type_traits>

namespace sluice {

namespace detail {

template <class Target>
using atomic_value =
    std::remove_pointer_t<std::conditional_t<std::is_pointer_v<std::remove_cvref_t<Target>>,
                                             std::remove_cvref_t<Target>, std::remove_reference_t<Target>>>;

template <class Target>
concept atomic_target = std::is_arithmetic_v<atomic_value<Target>> && !std::is_const_v<atomic_value<Target>> &&
                        (sizeof(atomic_value<Target>) == 4 || sizeof(atomic_value<Target>) == 8) &&
                        (std::is_lvalue_reference_v<Target> || std::is_pointer_v<Target>);

template <class Target>
concept atomic_integer = atomic_target<Target> && std::integral<atomic_value<Target>>;

template <class Target>
SLUICE_FN atomic_value<Target>* address_in(Target&& target) {
  if constexpr (std::is_pointer_v<std::remove_cvref_t<Target>>) {
    return target;
  } else {
    return &target;
  }
}

/// The unsigned type that CUDA's atomics take for `T`.
template <class T>
using word_of = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;

template <class To, class From>
SLUICE_FN To same_bits(From value) {
  To result;
  memcpy(&result, &value, sizeof(To));
  return result;
}

template <class T>
SLUICE_FN T compare_exchange(T* target, T expected, T desired) {
#ifdef __CUDA_ARCH__
  using word = word_of<T>;
  return same_bits<T>(atomicCAS(reinterpret_cast<word*>(target), same_bits<word>(expected), same_bits<word>(desired)));
#else
  __atomic_compare_exchange(target, &expected, &desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
#endif
}

enum class update : std::uint8_t { add, min, max, exchange, bit_and, bit_or, bit_xor };

template <update How, class T>
SLUICE_FN T updated(T old, T value) {
  if constexpr (How == update::add) return old + value;
  if constexpr (How == update::min) return value < old ? value : old;
  if constexpr (How == update::max) return old < value ? value : old;
  if constexpr (How == update::exchange) return value;
}

template <update How, class T>
SLUICE_FN T update_by_retrying(T* target, T value) {
  using word = word_of<T>;
  T old;
#ifdef __CUDA_ARCH__
  old = *static_cast<volatile T*>(target);
#else
  __atomic_load(target, &old, __ATOMIC_RELAXED);
#endif
  for (;;) {
    const T next = updated<How>(old, value);
    if (same_bits<word>(next) == same_bits<word>(old)) return old;
    const T seen = compare_exchange(target, old, next);
    if (same_bits<word>(seen) == same_bits<word>(old)) return old;
    old = seen;
  }
}

#ifdef __CUDA_ARCH__
template <update How, class T>
SLUICE_FN T atomic_update(T* target, T value) {
  using word = word_of<T>;
  using number = std::conditional_t<std::is_signed_v<T>, std::make_signed_t<word>, word>;
  [[maybe_unused]] auto* bits = reinterpret_cast<word*>(target);
  if constexpr (How == update::exchange) {
    return same_bits<T>(atomicExch(bits, same_bits<word>(value)));
  } else if constexpr (std::floating_point<T> && How == update::add) {
    return atomicAdd(target, value);
  } else if constexpr (std::floating_point<T>) {
    return update_by_retrying<How>(target, value);
  } else if constexpr (How == update::min) {
    return atomicMin(reinterpret_cast<number*>(target), static_cast<number>(value));
  } else if constexpr (How == update::max) {
    return atomicMax(reinterpret_cast<number*>(target), static_cast<number>(value));
  } else if constexpr (How == update::add) {
    return static_cast<T>(atomicAdd(bits, static_cast<word>(value)));
  } else if constexpr (How == update::bit_and) {
    return static_cast<T>(atomicAnd(bits, static_cast<word>(value)));
  } else if constexpr (How == update::bit_or) {
    return static_cast<T>(atomicOr(bits, static_cast<word>(value)));
  } else {
    return static_cast<T>(atomicXor(bits, static_cast<word>(value)));
  }
}
#else
template <update How, class T>
SLUICE_FN T atomic_update(T* target, T value) {
  if constexpr (std::integral<T> && How == update::add) {
    return __atomic_fetch_add(target, value, __ATOMIC_RELAXED);
  } else if constexpr (How == update::bit_and) {
    return __atomic_fetch_and(target, value, __ATOMIC_RELAXED);
  } else if constexpr (How == update::bit_or) {
    return __atomic_fetch_or(target, value, __ATOMIC_RELAXED);
  } else if constexpr (How == update::bit_xor) {
    return __atomic_fetch_xor(target, value, __ATOMIC_RELAXED);
  } else {
    return update_by_retrying<How>(target, value);
  }
}
#endif

}  // namespace detail

/// Adds `value`.
template <detail::atomic_target Target>
SLUICE_FN detail::atomic_value<Target> atomic_add(Target&& target, detail::atomic_value<Target> value) {
  return detail::atomic_update<detail::update::add>(detail::address_in(target), value);
}

/// Subtracts `value`.
template <detail::atomic_target Target>
SLUICE_FN detail::atomic_value<Target> atomic_sub(Target&& target, detail::atomic_value<Target> value) {
  using type = detail::atomic_value<Target>;
  using wrapping = std::conditional_t<std::integral<type>, detail::word_of<type>, type>;
  return sluice::atomic_add(detail::address_in(target), static_cast<type>(-static_cast<wrapping>(value)));
}

/// Stores `value` if it is less.
template <detail::atomic_target Target>
SLUICE_FN detail::atomic_value<Target> atomic_min(Target&& target, detail::atomic_value<Target> value) {
  return detail::atomic_update<detail::update::min>(detail::address_in(target), value);
}

/// Stores `value` if it is greater.
template <detail::atomic_target Target>
SLUICE_FN detail::atomic_value<Target> atomic_max(Target&& target, detail::atomic_value<Target> value) {
  return detail::atomic_update<detail::update::max>(detail::address_in(target), value);
}

/// Stores `value`.
template <detail::atomic_target Target>
SLUICE_FN detail::atomic_value<Target> atomic_exchange(Target&& target, detail::atomic_value<Target> value) {
  return detail::atomic_update<detail::update::exchange>(detail::address_in(target), value);
}

/// Bitwise and, of integers.
template <detail::atomic_integer Target>
SLUICE_FN detail::atomic_value<Target> atomic_and(Target&& target, detail::atomic_value<Target> value) {
  return detail::atomic_update<detail::update::bit_and>(detail::address_in(target), value);
}

/// Bitwise or, of integers.
template <detail::atomic_integer Target>
SLUICE_FN detail::atomic_value<Target> atomic_or(Target&& target, detail::atomic_value<Target> value) {
  return detail::atomic_update<detail::update::bit_or>(detail::address_in(target), value);
}

/// Bitwise exclusive or, of integers.
template <detail::atomic_integer Target>
SLUICE_FN detail::atomic_value<Target> atomic_xor(Target&& target, detail::atomic_value<Target> value) {
  return detail::atomic_update<detail::update::bit_xor>(detail::address_in(target), value);
}

/// Stores `desired` if the target has the bits of `expected`.
template <detail::atomic_target Target>
SLUICE_FN detail::atomic_value<Target> atomic_compare_exchange(Target&& target, detail::atomic_value<Target> expected,
                                                               detail::atomic_value<Target> desired) {
  return detail::compare_exchange(detail::address_in(target), expected, desired);
}

}  // namespace sluice
