// Compiles a kernel that holds a loop.
#pragma once

#include <sluice/detail/kernel.hpp>

namespace sluice::detail {

/// The most threads in a block of such a kernel.
inline constexpr int loop_threads = 1024;

#ifdef __CUDACC__
/// The same number, which the compiler must now keep. It would work it out again in each stage, which takes long.
template <std::integral T>
  requires(sizeof(T) == 4)
__device__ T held(T value) {
  asm("" : "+r"(value));
  return value;
}

__device__ inline char* dynamic_shared_memory() {
  extern __shared__ table_word loop_memory[];
  return static_cast<char*>(
      __cvta_shared_to_generic(held(static_cast<unsigned>(__cvta_generic_to_shared(loop_memory)))));
}
#endif

inline namespace SLUICE_DETAIL_COMPILER {

#ifdef __CUDACC__
template <class Loop>
__global__ void __launch_bounds__(loop_threads) run_loop(const __grid_constant__ Loop loop) {
  loop.on_gpu();
}
#endif

/// A kernel that needs an exact shape, and whose one parameter is `Loop`.
template <class Loop>
class SLUICE_DETAIL_HIDDEN loop_kernel : public listed_kernel<loop_kernel<Loop>> {
  friend listed_kernel<loop_kernel>;

  static kernel_code compile() {
    kernel_code forms{.list_parameters = &list, .argument_bytes = sizeof(Loop), .parameter_count = 1};

    if constexpr (kernel_body<Loop>) forms.on_cpu = &on_cpu;
#ifdef __CUDACC__
    forms.entry = reinterpret_cast<const void*>(&run_loop<Loop>);
#endif
    return forms;
  }
  static void list(void* arguments, void** addresses) { *addresses = arguments; }
  static void on_cpu(const void* arguments, index_t first, index_t last) {
    static_cast<const Loop*>(arguments)->on_cpu(first, last);
  }
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail
