// The pieces that an access touches.
#pragma once

#include <utility>

#include "base/byte_box.hpp"

namespace sluice::detail {

/// Calls `each(range)` for as few ranges as touch the same pieces as a merged box.
template <std::invocable<byte_range> Each>
void visit_spans(const byte_box& box, index_t piece_bytes, const Each& each) {  // NOLINT(misc-no-recursion): by axis
  if (box.widest_gap() < piece_bytes) return each(box.hull());
  byte_box layer = box;
  const box_axis outer = std::exchange(layer.layout.axes[box.axis_count() - 1], {});
  for (index_t k = 0; k < outer.count; ++k, layer.begin += outer.pitch) visit_spans(layer, piece_bytes, each);
}

/// Calls `each(number)` for the pieces of a box that is counted from address 0. One may come more than once.
template <std::invocable<index_t> Each>
void visit_pieces(const byte_box& box, index_t piece_bytes, const Each& each) {
  visit_spans(box.merged(), piece_bytes, [&](byte_range span) {
    for (index_t number = span.begin / piece_bytes; number * piece_bytes < span.end; ++number) each(number);
  });
}

}  // namespace sluice::detail
