// Samples in frames of little-endian numbers, as WAV and raw files hold them.
#pragma once

#include <cstdint>
#include <string_view>

#include "filter/samples.hpp"

namespace filter {

struct frame_layout {
  index_t offset = 0;  ///< Of the first frame, in bytes
  index_t frames = 0;
  index_t channels = 1;
  index_t sample_bytes = 4;
  index_t unused_bits = 0;  ///< The lowest of an integer, which stay zero
  bool is_float = true;     ///< Or else an integer, whose full scale reads as 1. One of 8 bits has no sign.

  [[nodiscard]] index_t frame_bytes() const { return channels * sample_bytes; }
};

/// Of up to 8 bytes.
[[nodiscard]] std::uint64_t little_endian(std::string_view bytes);

/// `number` counts from 1, and 0 stands for the only channel.
[[nodiscard]] channel binary_channel(const std::string& path, double rate, const frame_layout& layout, index_t number);

}  // namespace filter
