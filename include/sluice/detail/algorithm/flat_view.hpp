// The elements of a block under one index, row by row.
#pragma once

#include <sluice/detail/binding.hpp>
#include <sluice/detail/divisor.hpp>

namespace sluice::detail {

template <class T, int N>
class flat_view {
 public:
  template <array_data X>
  flat_view(T* first, const X& x) : first_(first) {
    for (int d = 0; d < N; ++d) {
      extents_[d] = divisor(x.extent(d), x.size());
      strides_[d] = x.stride(d);
    }
  }

  SLUICE_FN T& operator[](index_t i) const {
    index_t offset = 0;
    for (int d = N - 1; d > 0; --d) {
      const auto [outer, own] = extents_[d].divide(i);
      offset += own * strides_[d];
      i = outer;
    }
    return first_[offset + i * strides_[0]];
  }

 private:
  T* first_;
  divisor extents_[N];
  index_t strides_[N] = {};
};

template <class U, int N>
struct reach<flat_view<U, N>> : reach<view<U, N>> {
  static constexpr form how = form::flat_view;
};

}  // namespace sluice::detail
