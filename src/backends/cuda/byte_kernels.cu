#include <sluice/detail/kernel.hpp>

#include "backends/cuda/byte_kernels.hpp"
#include "task/byte_kernels.hpp"

namespace sluice::detail::cuda {

namespace {

__device__ index_t first_thread() { return static_cast<index_t>(blockIdx.x) * block_threads + threadIdx.x; }
__device__ index_t all_threads() { return static_cast<index_t>(gridDim.x) * block_threads; }
__device__ std::uintptr_t bits_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

struct copy_body : copy_arguments {
  void on_cpu(index_t /*first*/, index_t /*last*/) const {}

  template <class Word>
  __device__ void copy_as() const {
    const index_t words = bytes / size_of<Word>;
    const auto* __restrict__ source = static_cast<const Word*>(from);
    auto* __restrict__ target = static_cast<Word*>(to);
    // A read over the link takes microseconds, so several are made before the first is needed.
    constexpr int depth = 4;
    for (index_t i = first_thread(); i < words; i += depth * all_threads()) {
      Word held[depth];
      for (int k = 0; k < depth; ++k) {
        if (i + k * all_threads() < words) held[k] = source[i + k * all_threads()];
      }
      for (int k = 0; k < depth; ++k) {
        if (i + k * all_threads() < words) target[i + k * all_threads()] = held[k];
      }
    }
    const index_t last = words * size_of<Word> + first_thread();
    if (last < bytes) static_cast<char*>(to)[last] = static_cast<const char*>(from)[last];
  }

  __device__ void copy_flagged() const {
    constexpr index_t each = flagged_word::data_bytes;
    for (index_t i = first_thread(); i * each < bytes; i += all_threads()) {
      flagged_word word{.data = {}, .is_written = 1};
      for (index_t k = 0; k < each; ++k) {
        if (i * each + k < bytes) word.data[k] = static_cast<const unsigned char*>(from)[i * each + k];
      }
      std::uint64_t bits = 0;
      memcpy(&bits, &word, sizeof bits);
      static_cast<volatile std::uint64_t*>(to)[i] = bits;
    }
  }

  __device__ void on_gpu() const {
    if (form == copy_form::flagged) return copy_flagged();
    const std::uintptr_t both = bits_of(to) | bits_of(from);
    if (both % sizeof(uint4) == 0) {
      copy_as<uint4>();
    } else if (both % sizeof(unsigned) == 0) {
      copy_as<unsigned>();
    } else {
      copy_as<char>();
    }
  }
};

struct fill_body : fill_arguments {
  void on_cpu(index_t /*first*/, index_t /*last*/) const {}

  template <class Word>
  __device__ void repeat_pattern() const {
    const index_t period = pattern_bytes / size_of<Word>;
    const index_t step = all_threads() % period;
    index_t phase = first_thread() % period;
    for (index_t i = first_thread(); i < bytes / size_of<Word>; i += all_threads()) {
      static_cast<Word*>(to)[i] = static_cast<const Word*>(pattern)[phase];
      phase += step - (phase + step >= period ? period : 0);
    }
  }

  __device__ void repeat_word() const {
    ulonglong2 wide;
    memcpy(&wide, word, sizeof wide);
    auto* const first = static_cast<unsigned char*>(to);
    const auto to_boundary = static_cast<index_t>(-bits_of(to) % word_bytes);
    const index_t head = to_boundary < bytes ? to_boundary : bytes;
    const index_t words = (bytes - head) / word_bytes;
    for (index_t i = first_thread(); i < words; i += all_threads())
      reinterpret_cast<ulonglong2*>(first + head)[i] = wide;

    const index_t edge = first_thread() < head ? first_thread() : first_thread() + words * word_bytes;
    if (edge < bytes) {
      const std::uintptr_t place = bits_of(first + edge) % word_bytes;
      first[edge] = static_cast<unsigned char>((place < 8 ? wide.x : wide.y) >> (8 * (place % 8)));
    }
  }

  __device__ void on_gpu() const {
    if (pattern == nullptr) {
      repeat_word();
    } else if ((bits_of(to) | static_cast<std::uintptr_t>(pattern_bytes)) % sizeof(unsigned) == 0) {
      repeat_pattern<unsigned>();
    } else {
      repeat_pattern<char>();
    }
  }
};

}  // namespace

const kernel_code& copy_kernel() { return kernel<copy_body>::code(); }
const kernel_code& fill_kernel() { return kernel<fill_body>::code(); }

}  // namespace sluice::detail::cuda
