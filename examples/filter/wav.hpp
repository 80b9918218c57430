// Finds the samples in a WAV file.
#pragma once

#include "filter/binary.hpp"

namespace filter {

struct wav_header {
  frame_layout layout;
  double rate = 0;
};

[[nodiscard]] bool starts_as_wav(const std::string& path);

/// Throws, with the byte's offset, unless the file holds all the frames that it declares.
[[nodiscard]] wav_header read_wav_header(const std::string& path);

}  // namespace filter
