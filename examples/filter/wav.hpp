// Finds the samples in a WAV file. libsndfile's own search will not do: it takes a file that is cut short for a whole
// one, refuses RF64 with a chunk of odd length, and fails or loses samples at a faulty chunk that is of no use here.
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
