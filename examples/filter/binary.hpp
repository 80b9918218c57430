// Samples in frames, as WAV and raw files hold them. libsndfile decodes and encodes them.
#pragma once

#include <sndfile.h>

#include "filter/samples.hpp"

namespace filter {

struct frame_layout {
  index_t offset = 0;  ///< Of the first frame, in bytes
  index_t frames = 0;
  index_t channels = 1;
  index_t sample_bytes = 4;
  int encoding = SF_FORMAT_FLOAT;
  bool is_big_endian = false;
  index_t precision = 0;  ///< The bits of an integer, whose full scale reads as 1; 0 for floating point

  [[nodiscard]] index_t frame_bytes() const { return channels * sample_bytes; }
};

/// `number` counts from 1, and 0 stands for the only channel.
[[nodiscard]] channel binary_channel(const std::string& path, double rate, const frame_layout& layout, index_t number);

}  // namespace filter
