// Kernels whose inputs are `__restrict__`. nvcc reliably heeds that only on a kernel's own parameters.
#pragma once

#include <sluice/detail/arguments.hpp>
#include <sluice/detail/kernel.hpp>

namespace sluice::detail {

/// Its pointers are passed twice, and all must fit a launch.
inline constexpr std::size_t largest_restricted_body = 2048;

/// It has an address, and only reads.
template <class T>
concept input_argument =
    std::is_const_v<std::remove_pointer_t<std::remove_reference_t<decltype(address_in(std::declval<T&>()))>>>;

/// Whether the task writes nothing that an input among these arguments points at.
template <std::size_t... I, class... T>
bool writes_no_input(const draft& task, bundle<std::index_sequence<I...>, T...>& arguments) {
  [[maybe_unused]] const auto is_safe = [&]<class Argument>([[maybe_unused]] Argument& argument) {
    if constexpr (input_argument<Argument>) return task.never_writes(address_in(argument));
    return true;
  };
  return (is_safe(static_cast<slot<I, T>&>(arguments).value) && ...);
}

#ifdef __CUDACC__
inline namespace SLUICE_DETAIL_COMPILER {

/// The same argument, which the compiler sees to be made from `input`.
template <class T>
__device__ decltype(auto) made_from(const T& argument, [[maybe_unused]] const void* input) {
  if constexpr (input_argument<T>) {
    T copy = argument;
    address_in(copy) = static_cast<std::remove_reference_t<decltype(address_in(copy))>>(input);
    return copy;
  } else {
    return argument;
  }
}

template <std::size_t>
using restricted_pointer = const void* __restrict__;

// Asked for no more than one resident block, ptxas spends registers on loads in flight.
template <class Body, std::size_t... I>
__global__ void __launch_bounds__(block_threads, 1)
    run_restricted(const __grid_constant__ Body body, const gate entrance, restricted_pointer<I>... inputs) {
  if (entrance.loop == nullptr || entrance.is_step_running(entrance.read_ahead())) body.on_inputs(inputs...);
}

/// `Body` has `arguments()`, and `on_inputs`, which is like `on_gpu` and takes a pointer for each of them.
template <kernel_body Body, class Bundle>
class restricted_kernel;

template <kernel_body Body, std::size_t... I, class... T>
class SLUICE_DETAIL_HIDDEN restricted_kernel<Body, bundle<std::index_sequence<I...>, T...>>
    : public listed_kernel<restricted_kernel<Body, bundle<std::index_sequence<I...>, T...>>> {
  friend listed_kernel<restricted_kernel>;

  static kernel_code compile() {
    return {.list_parameters = &list,
            .argument_bytes = sizeof(Body),
            .parameter_count = sizeof...(I),
            .entry = reinterpret_cast<const void*>(&run_restricted<Body, I...>)};
  }

  template <class Argument>
  static void* address_of_input([[maybe_unused]] Argument& argument) {
    static constinit const void* none = nullptr;
    if constexpr (input_argument<Argument>) {
      return static_cast<void*>(&address_in(argument));
    } else {
      return static_cast<void*>(&none);
    }
  }

  static void list([[maybe_unused]] void* body, [[maybe_unused]] void** addresses) {
    ((addresses[I] = address_of_input(static_cast<slot<I, T>&>(static_cast<Body*>(body)->arguments()).value)), ...);
  }
};

}  // namespace SLUICE_DETAIL_COMPILER
#endif

}  // namespace sluice::detail
