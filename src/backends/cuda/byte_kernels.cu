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

struct box_body : box_arguments {
  void on_cpu(index_t /*first*/, index_t /*last*/) const {}

  /// In bytes, of the word that has `i` before it.
  template <class Word, class Index>
  __device__ static index_t offset_in(const box_layout& layout, Index i) {
    auto length = static_cast<Index>(layout.run / size_of<Word>);
    index_t pitch = size_of<Word>;
    index_t offset = 0;
#pragma unroll
    for (const box_axis& next : layout.axes) {
      if (next.count == 0) break;
      const Index outer = i / length;
      offset += static_cast<index_t>(i - outer * length) * pitch;
      i = outer;
      length = static_cast<Index>(next.count);
      pitch = next.pitch;
    }
    return offset + static_cast<index_t>(i) * pitch;
  }

  template <class Word>
  __device__ Word word_for(const void* address) const {
    ulonglong2 wide;
    memcpy(&wide, word, sizeof wide);
    if constexpr (sizeof(Word) == sizeof wide) {
      return wide;
    } else {
      const std::uintptr_t place = bits_of(address) % sizeof wide;
      return static_cast<Word>((place < 8 ? wide.x : wide.y) >> (8 * (place % 8)));
    }
  }

  template <class Word, class Index>
  __device__ void move_words() const {
    for (index_t i = first_thread(); i < bytes / size_of<Word>; i += all_threads()) {
      const auto item = static_cast<Index>(i);
      void* target = static_cast<char*>(to) + offset_in<Word>(to_layout, item);
      *static_cast<Word*>(target) =
          from == nullptr
              ? word_for<Word>(target)
              : *reinterpret_cast<const Word*>(static_cast<const char*>(from) + offset_in<Word>(from_layout, item));
    }
  }

  // A division of 64 bits takes several times as long.
  template <class Word>
  __device__ void move_as() const {
    (bytes / size_of<Word>) >> 32 == 0 ? move_words<Word, std::uint32_t>() : move_words<Word, std::uint64_t>();
  }

  __device__ void on_gpu() const {
    index_t sizes = to_layout.run | from_layout.run;
    for (int k = 0; k < box_layout::most_axes; ++k) sizes |= to_layout.axes[k].pitch | from_layout.axes[k].pitch;
    const std::uintptr_t all = bits_of(to) | bits_of(from) | static_cast<std::uintptr_t>(sizes);
    if (all % sizeof(ulonglong2) == 0) {
      move_as<ulonglong2>();
    } else if (all % sizeof(std::uint64_t) == 0) {
      move_as<std::uint64_t>();
    } else if (all % sizeof(std::uint32_t) == 0) {
      move_as<std::uint32_t>();
    } else {
      move_as<std::uint8_t>();
    }
  }
};

}  // namespace

const kernel_code& copy_kernel() { return kernel<copy_body>::code(); }
const kernel_code& fill_kernel() { return kernel<fill_body>::code(); }
const kernel_code& box_kernel() { return kernel<box_body>::code(); }

}  // namespace sluice::detail::cuda
