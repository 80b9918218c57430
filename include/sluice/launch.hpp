// CUDA kernels as tasks.
#pragma once

#include <sluice/detail/arguments.hpp>

namespace sluice {

namespace detail {

/// An integer, `{x, y}`, `{x, y, z}` or a `dim3`, with the caller's line.
struct dimensions {
  index_t sizes[3];
  origin where;

  template <std::convertible_to<count> I>
  constexpr dimensions(I x, origin at = origin::here()) : dimensions(x, 1, 1, at) {}
  constexpr dimensions(count x, count y, count z = 1, origin at = origin::here())
      : sizes{x.value, y.value, z.value}, where(at) {}
  template <class Dim3>
    requires requires(const Dim3& d) { count(d.x), count(d.y), count(d.z); }
  constexpr dimensions(const Dim3& d, origin at = origin::here()) : dimensions(d.x, d.y, d.z, at) {}
};

launch_shape checked_shape(const site& at, const dimensions& grid, const dimensions& block, index_t shared_bytes);

template <class Bundle>
struct kernel_parameters;

template <std::size_t... I, class... T>
struct kernel_parameters<bundle<std::index_sequence<I...>, T...>> {
  using stored = bundle<std::index_sequence<I...>, T...>;

  static void list([[maybe_unused]] void* bytes, [[maybe_unused]] void** addresses) {
    ((addresses[I] = static_cast<void*>(&static_cast<slot<I, T>&>(*static_cast<stored*>(bytes)).value)), ...);
  }

  static constexpr kernel_code code{
      .list_parameters = &list, .argument_bytes = sizeof(stored), .parameter_count = sizeof...(T)};
};

}  // namespace detail

/// What stands between `<<<` and `>>>`, less the stream.
struct launch_config {
  /// An integer, `{x, y}`, `{x, y, z}` or a `dim3`.
  detail::dimensions grid;
  /// Likewise.
  detail::dimensions block;
  /// Dynamic shared memory. More than 48 KiB needs no attribute.
  detail::count shared_bytes = 0;
};

/// Runs a `__global__` kernel as it is, and returns at once.
///
/// Data binds to its pointer parameters: a pointer to `const` is a read, and any other a read and a write. An empty
/// grid does nothing. A shape that the device refuses fails the task. Throws on a runtime without a GPU. The task may
/// share a graph with others, as a node of its own.
template <class... P, class... A>
void launch(const launch_config& config, void (*kernel)(P...), A&&... args) {
  using list = detail::argument_list<detail::callee::cuda_kernel, detail::parameters<P...>, 0, A...>;
  list::check();
  if constexpr (list::fits) {
    const detail::site at{"launch", config.grid.where};
    const auto shape = detail::checked_shape(at, config.grid, config.block, config.shared_bytes.value);
    list arguments(at, detail::task_kind::cuda_kernel, std::forward<A>(args)...);
    arguments.task().set_arguments([&] { return arguments.bind(); });
    arguments.task().submit_launch(detail::kernel_parameters<decltype(arguments.bind())>::code,
                                   reinterpret_cast<const void*>(kernel), shape);
  }
}

}  // namespace sluice
