// The seam between a loop's body and the runtime that records it.
#pragma once

#include <array>
#include <bit>
#include <sluice/detail/region.hpp>

namespace sluice::detail {

struct loop_manner {
  bool is_trusted = false;  ///< The body is the same each time, and is recorded once
  bool keeps_done = false;  ///< `done` is not cleared, and if it is set there is no step
};

/// Records `body(context)` twice and submits it as one task. `step` is fresh memory for an `index_t`.
void submit_loop(const site& at, const region& done, const region& step, index_t most_steps,
                 void (*body)(void* context), void* context, loop_manner manner = {});

/// Whether this thread's tasks go to a loop, and not to the dispatcher.
bool is_recording();

/// Notes a value that the next recorded task depends on, which must be the same each time.
void note_bytes(const void* value, std::size_t bytes);

template <class T>
constexpr bool reads_every_byte() {
  unsigned sum = 0;
  for (const unsigned char byte : std::bit_cast<std::array<unsigned char, sizeof(T)>>(T{})) sum += byte;
  return sum + 1 != 0;
}

/// Equal values have equal bytes. Reading padding is no constant expression, which tells the small
/// structs of floating-point numbers that have none.
template <class T>
concept unpadded = std::has_unique_object_representations_v<T> || std::same_as<T, float> || std::same_as<T, double> ||
                   (std::is_aggregate_v<T> && std::is_trivially_copyable_v<T> && sizeof(T) <= 256 &&
                    requires { T{}; } && requires { typename std::bool_constant<reads_every_byte<T>()>; });

template <class T>
concept complex_number = requires(const T& z) {
  { z.real() } -> std::floating_point;
  { z.imag() } -> std::floating_point;
};

/// Where the compiler can, makes equal values have equal bytes.
template <class T>
void clear_padding([[maybe_unused]] T& value) {
#if __has_builtin(__builtin_clear_padding)
  if constexpr (std::is_trivially_copyable_v<T>) __builtin_clear_padding(__builtin_addressof(value));
#endif
}

/// Notes a number, or a plain struct of them. Other classes may hold bytes that are no part of their value.
template <class T>
void note_value([[maybe_unused]] const T& value) {
  if constexpr (unpadded<T>) {
    note_bytes(static_cast<const void*>(__builtin_addressof(value)), sizeof(T));
  } else if constexpr (complex_number<T>) {
    note_value(value.real());
    note_value(value.imag());
#if __has_builtin(__builtin_clear_padding)
  } else if constexpr (std::is_class_v<T> && std::is_aggregate_v<T> && std::is_trivially_copyable_v<T> &&
                       std::is_copy_constructible_v<T>) {
    if (!is_recording()) return;
    T copy = value;
    __builtin_clear_padding(__builtin_addressof(copy));
    note_bytes(__builtin_addressof(copy), sizeof(T));
#endif
  }
}

enum class loop_part : std::uint8_t { step, before, after };

/// While it lasts, tasks that are recorded run once, before or after the outermost loop. They may be
/// host tasks. If one after the loop fails, all that the loop wrote is spoiled.
class outside_steps {
 public:
  explicit outside_steps(loop_part part);
  outside_steps(const outside_steps&) = delete;
  outside_steps& operator=(const outside_steps&) = delete;
  ~outside_steps();

 private:
  loop_part previous_ = loop_part::step;
};

}  // namespace sluice::detail
