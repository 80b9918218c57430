// Copies and fills as kernels whose items are bytes. Each back end has its own code for them.
#pragma once

#include <sluice/detail/draft.hpp>

namespace sluice::detail {

/// What a thread of a GPU handles at a time.
inline constexpr index_t bytes_per_thread = 16;

/// A few bytes, and a flag that is written by the same store. Whoever sees the flag has the bytes, with no fence.
struct alignas(8) flagged_word {
  static constexpr index_t data_bytes = 4;
  unsigned char data[data_bytes];
  std::uint32_t is_written;
};

enum class copy_form : std::uint64_t {  // As wide as its neighbours, so that there is no padding to compare
  plain,
  flagged,  ///< `to` is an array of `flagged_word`
};

struct copy_arguments {
  void* to;
  const void* from;
  index_t bytes;
  copy_form form = copy_form::plain;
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
