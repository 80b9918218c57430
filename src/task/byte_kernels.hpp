// Copies and fills as kernels whose items are bytes. Each back end has its own code for them.
#pragma once

#include <sluice/detail/draft.hpp>

namespace sluice::detail {

/// What a thread of a GPU handles at a time.
inline constexpr index_t bytes_per_thread = 16;

struct copy_arguments {
  void* to;
  const void* from;
  index_t bytes;
};

struct fill_arguments {
  static constexpr index_t word_bytes = 16;
  void* to;
  index_t bytes;
  /// If set, the pattern, in device memory. If not, address `a` gets `word[a % word_bytes]`.
  const void* pattern;
  index_t pattern_bytes;
  alignas(8) unsigned char word[word_bytes];
};

}  // namespace sluice::detail
