// Once a tile is in a core's cache, arithmetic limits its loop. Compilers by default use only x86-64's oldest vectors.
#pragma once

#include <concepts>

namespace sluice::detail {

#if defined(__x86_64__) && !defined(__AVX2__) && !defined(__CUDA_ARCH__) && defined(__OPTIMIZE__)
/// AVX2 has no fused multiply-add, so results keep their bits.
template <std::invocable Loop>
__attribute__((target("avx2"), flatten)) void run_with_avx2(const Loop& loop) {
  loop();
}

template <std::invocable Loop>
void run_with_wide_vectors(const Loop& loop) {
  __builtin_cpu_supports("avx2") ? run_with_avx2(loop) : loop();
}
#else
template <std::invocable Loop>
void run_with_wide_vectors(const Loop& loop) {
  loop();
}
#endif

}  // namespace sluice::detail
