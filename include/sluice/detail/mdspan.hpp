// Parameters of type `cuda::std::mdspan` or `std::mdspan`, which are known by their members and need no header here.
#pragma once

#include <concepts>
#include <sluice/detail/site.hpp>
#include <utility>

namespace sluice::detail {

template <class M>
concept mdspan_like = std::same_as<typename M::data_handle_type, typename M::element_type*> &&
                      std::default_initializable<typename M::accessor_type> &&
                      std::constructible_from<M, typename M::element_type*, typename M::mapping_type>;

template <mdspan_like M, class Handle, std::size_t... D>
typename M::mapping_type mapping_like(const Handle& x, std::index_sequence<D...> /*each*/) {
  using mapping = typename M::mapping_type;
  using index = typename M::extents_type::index_type;
  const typename M::extents_type extents(static_cast<index>(x.extent(D))...);
  if constexpr (requires(mapping any) { any.strides(); } && !mapping::is_always_exhaustive()) {
    using strides = std::remove_cvref_t<decltype(std::declval<mapping>().strides())>;
    // An empty array may have strides of 0, which no mapping takes.
    const strides steps{static_cast<index>(x.stride(D) > 0 ? x.stride(D) : 1)...};
    if constexpr (std::constructible_from<mapping, typename M::extents_type, strides>) {
      return mapping(extents, steps);
    } else {
      return mapping(extents);
    }
  } else {
    return mapping(extents);
  }
}

/// With the extents and strides of a buffer or a block. Throws if `M` cannot have them.
template <mdspan_like M, class Handle>
M mdspan_over(typename M::element_type* first, const Handle& x, const site& at) {
  using index = typename M::extents_type::index_type;
  index_t span = 1;
  for (int d = 0; d < Handle::rank; ++d) {
    const auto fixed = static_cast<index_t>(M::static_extent(static_cast<std::size_t>(d)));  // Or else -1
    if (fixed >= 0 && fixed != x.extent(d)) {
      reject(at, "dimension {} of the data has length {}, and that of its mdspan {}", {d, x.extent(d), fixed});
    }
    span += x.extent(d) > 0 ? (x.extent(d) - 1) * x.stride(d) : 0;
  }
  if (!std::in_range<index>(span)) {
    reject(at, "the data spans {} elements, too many for its mdspan's {}-bit indices", {span, 8 * size_of<index>});
  }
  const M made(first, mapping_like<M>(x, std::make_index_sequence<Handle::rank>{}));
  for (int d = 0; d < Handle::rank && !x.empty(); ++d) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): an index may have 8 bits
    const auto stride = static_cast<index_t>(made.stride(static_cast<std::size_t>(d)));
    if (x.extent(d) > 1 && stride != x.stride(d)) {
      reject(at, "dimension {} of the data has stride {}, and that of its mdspan {}. Use layout_stride",
             {d, x.stride(d), stride});
    }
  }
  return made;
}

}  // namespace sluice::detail
