// Where a call was made, and the checks that blame it.
#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <sluice/config.hpp>
#include <type_traits>

namespace sluice::detail {

/// A source line. As a default argument, `origin::here()` is the caller's.
struct origin {
  const char* file = "";
  int line = 0;

  // After a call through `emplace_back` or the like, nvcc 12.4 has garbled the built-ins. It passes a template on to
  // the host's compiler as it was written, and the device has no use for them.
#ifdef __CUDA_ARCH__
  static constexpr origin here() { return {}; }
#else
  template <class = void>
  static constexpr origin here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {.file = file, .line = line};
  }
#endif
};

/// A call of Sluice in the user's code.
struct site {
  const char* call = "";
  origin where;

  // Not an aggregate: nvcc mistranslates nested aggregates in the braced arguments of templates.
  constexpr site() = default;
  constexpr site(const char* name, origin line) : call(name), where(line) {}
};

/// Throws an error that names the call, with each `{}` of `problem` replaced by the next value.
[[noreturn]] void reject(const site& at, const char* problem, std::initializer_list<index_t> values = {});

template <class T>
concept integer = std::integral<T> && !std::same_as<T, bool>;

/// Any integer as a size. An unsigned one beyond `index_t` turns negative, and is refused as such.
struct count {
  index_t value = 0;

  constexpr count() = default;
  template <class I>
    requires integer<I> || (std::is_enum_v<I> && std::convertible_to<I, index_t>)
  constexpr count(I number) : value(static_cast<index_t>(number)) {}
};

/// `unit` times all the extents. Rejects a negative extent and a product that overflows.
index_t checked_product(const site& at, const index_t* extents, int rank, index_t unit);

SLUICE_FN constexpr index_t divide_up(index_t a, index_t b) { return (a + b - 1) / b; }
SLUICE_FN constexpr index_t round_up(index_t a, index_t b) { return divide_up(a, b) * b; }
SLUICE_FN constexpr index_t least(index_t a, index_t b) { return a < b ? a : b; }
SLUICE_FN constexpr index_t greatest(index_t a, index_t b) { return a < b ? b : a; }

template <class T>
inline constexpr index_t size_of = static_cast<index_t>(sizeof(T));

}  // namespace sluice::detail
