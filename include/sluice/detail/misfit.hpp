// Why an argument does not bind, and the one compile error that says so.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sluice::detail {

enum class misfit : std::uint8_t {
  none,
  count,
  call,
  // Of one argument.
  array_form,
  scalar_form,
  element_type,
  rank,
  span_on_device,
  block_to_span,
  writes_read_only,
  discards_const,
  value_to_reference,
  value_type,
  integer_to_pointer,
  value_owns_memory,
  members,
  lane_object,
};

template <misfit Reason>
constexpr void explain() {
  static_assert(Reason != misfit::count,
                "sluice: the function takes another number of arguments; also(x) and tokens are not passed to it");
  static_assert(Reason != misfit::call, "sluice: the function cannot be called with these arguments");
}

// Before C++26 the text of an assertion is a literal, so each position has its own.
#define SLUICE_DETAIL_REFUSE(reason, who, text) static_assert(Reason != misfit::reason, "sluice: " who ": " text);
#define SLUICE_DETAIL_REFUSE_DATA(reason, who, text) \
  SLUICE_DETAIL_REFUSE(reason, who, "data does not fit its parameter: " text)
#define SLUICE_DETAIL_REFUSALS(who)                                                                                 \
  SLUICE_DETAIL_REFUSE_DATA(array_form, who, "a buffer or a block binds to view<T, N> or T*, by value")             \
  SLUICE_DETAIL_REFUSE_DATA(scalar_form, who, "a scalar binds to T*, and except in launch to T& or T")              \
  SLUICE_DETAIL_REFUSE_DATA(element_type, who, "the element types differ; change the parameter, or pass x.as<T>()") \
  SLUICE_DETAIL_REFUSE_DATA(rank, who, "the ranks differ; take a view of the data's rank or T*, or reshape")        \
  SLUICE_DETAIL_REFUSE_DATA(span_on_device, who, "only on_host takes a std::span; take view<T, N> or T*")           \
  SLUICE_DETAIL_REFUSE_DATA(block_to_span, who, "a block has gaps, unlike a std::span; take view<T, N> or T*")      \
  SLUICE_DETAIL_REFUSE(writes_read_only, who, "read-only data needs a const parameter, or reads(x)")                \
  SLUICE_DETAIL_REFUSE(discards_const, who, "discard(x) needs a parameter that can write")                          \
  SLUICE_DETAIL_REFUSE(value_to_reference, who,                                                                     \
                       "a plain argument is copied and cannot bind to a reference; use a scalar")                   \
  SLUICE_DETAIL_REFUSE(value_type, who,                                                                             \
                       "a plain argument does not convert to its parameter; only data binds to a view")             \
  SLUICE_DETAIL_REFUSE(integer_to_pointer, who,                                                                     \
                       "an integer does not convert to a pointer; for NULL or 0, write nullptr")                    \
  SLUICE_DETAIL_REFUSE(value_owns_memory, who,                                                                      \
                       "an argument that owns host memory cannot go to a kernel; use a buffer or borrow")           \
  SLUICE_DETAIL_REFUSE(members, who, "the arguments of pack do not fit the struct's members, in their order")       \
  SLUICE_DETAIL_REFUSE(lane_object, who,                                                                            \
                       "per_lane<T> binds to T& and a library to its handle, in on_stream or with_stream")
#define SLUICE_DETAIL_REFUSALS_AT(position)                             \
  if constexpr (Position == (position)) {                               \
    SLUICE_DETAIL_REFUSALS("argument " #position " after the function") \
  }

/// `Position` counts from 1. The types are here for the compiler to show.
template <misfit Reason, std::size_t Position, class Argument, class Parameter>
constexpr void explain_argument() {
  SLUICE_DETAIL_REFUSALS_AT(1)
  SLUICE_DETAIL_REFUSALS_AT(2)
  SLUICE_DETAIL_REFUSALS_AT(3)
  SLUICE_DETAIL_REFUSALS_AT(4)
  SLUICE_DETAIL_REFUSALS_AT(5)
  SLUICE_DETAIL_REFUSALS_AT(6)
  SLUICE_DETAIL_REFUSALS_AT(7)
  SLUICE_DETAIL_REFUSALS_AT(8)
  SLUICE_DETAIL_REFUSALS_AT(9)
  SLUICE_DETAIL_REFUSALS_AT(10)
  SLUICE_DETAIL_REFUSALS_AT(11)
  SLUICE_DETAIL_REFUSALS_AT(12)
  SLUICE_DETAIL_REFUSALS_AT(13)
  SLUICE_DETAIL_REFUSALS_AT(14)
  SLUICE_DETAIL_REFUSALS_AT(15)
  SLUICE_DETAIL_REFUSALS_AT(16)
  if constexpr (Position > 16) {
    SLUICE_DETAIL_REFUSALS("the argument whose position is shown above")
  }
}

#undef SLUICE_DETAIL_REFUSALS_AT
#undef SLUICE_DETAIL_REFUSALS
#undef SLUICE_DETAIL_REFUSE_DATA
#undef SLUICE_DETAIL_REFUSE

}  // namespace sluice::detail
