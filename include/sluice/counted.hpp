// Data whose length only the device knows.
#pragma once

#include <sluice/buffer.hpp>
#include <sluice/scalar.hpp>

namespace sluice {

/// The first `count` elements of a buffer, where only the device knows how many that is. The
/// element-wise `for_each`, the reductions and `histogram` take it in place of a buffer.
template <detail::element T>
struct counted {
  /// Room for the elements.
  buffer<T> items;
  /// How many of them are in use.
  scalar<index_t> count;

  /// Waits for the count and those elements, and returns them. Throws if either is spoiled.
  [[nodiscard]] std::vector<std::remove_const_t<T>> to_vector(detail::origin at = detail::origin::here()) const {
    const index_t wanted = count.get(at);
    return items.slice(0, wanted < 0 ? 0 : (wanted < items.size() ? wanted : items.size()), at).to_vector(at);
  }
};

template <class T>
counted(buffer<T>, scalar<index_t>) -> counted<T>;

}  // namespace sluice
