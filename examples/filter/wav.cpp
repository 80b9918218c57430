#include "filter/wav.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

#include "common/files.hpp"

namespace filter {
namespace {

struct wav_encoding {
  index_t tag;
  index_t least_bits;
  index_t most_bits;
  int format;
};

constexpr index_t pcm_tag = 1;
constexpr index_t float_tag = 3;
constexpr index_t extensible_tag = 0xfffe;
constexpr index_t companded_precision = 16;
constexpr std::array<wav_encoding, 8> encodings{{{pcm_tag, 1, 8, SF_FORMAT_PCM_U8},
                                                 {pcm_tag, 9, 16, SF_FORMAT_PCM_16},
                                                 {pcm_tag, 17, 24, SF_FORMAT_PCM_24},
                                                 {pcm_tag, 25, 32, SF_FORMAT_PCM_32},
                                                 {float_tag, 32, 32, SF_FORMAT_FLOAT},
                                                 {float_tag, 64, 64, SF_FORMAT_DOUBLE},
                                                 {6, 8, 8, SF_FORMAT_ALAW},
                                                 {7, 8, 8, SF_FORMAT_ULAW}}};

constexpr index_t chunk_header_bytes = 8;
constexpr index_t plain_format_bytes = 16;
constexpr index_t extensible_format_bytes = 40;

/// The size of the data in RF64, whose `ds64` chunk has the true one, and from a program that wrote to a pipe.
constexpr index_t unknown_size = 0xffffffff;

/// Fewer at the end of the file.
std::string bytes_at(const std::string& path, index_t offset, index_t count) {
  std::string bytes(static_cast<std::size_t>(count), '\0');
  std::ifstream file = example::open_bytes(path);
  file.seekg(offset).read(bytes.data(), count);
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  return bytes;
}

/// Of up to 8 bytes.
index_t number_in(std::string bytes, bool is_big_endian) {
  if (!is_big_endian) std::ranges::reverse(bytes);
  std::uint64_t value = 0;
  for (const char each : bytes) value = value << 8U | static_cast<unsigned char>(each);
  return static_cast<index_t>(value);
}

wav_header read_format(const std::string& path, index_t offset, index_t size, bool is_big_endian) {
  const auto fail = [&](const auto&... cause) { refuse(path, ": byte ", offset, ": ", cause...); };
  const std::string bytes = bytes_at(path, offset, std::min(size, extensible_format_bytes));
  const auto field = [&](std::size_t at, std::size_t width) {
    return number_in(bytes.substr(at, width), is_big_endian);
  };
  const bool is_extensible = field(0, 2) == extensible_tag;
  if (std::ssize(bytes) < (is_extensible ? extensible_format_bytes : plain_format_bytes)) {
    fail("the format chunk is cut short");
  }
  // Writers of big-endian files differ on which half of the subformat's first word holds the tag.
  const index_t tag = field(is_extensible ? (field(24, 2) != 0 ? 24 : 26) : 0, 2);
  const index_t bits = field(14, 2);
  const auto* const known = std::ranges::find_if(encodings, [&](const wav_encoding& each) {
    return each.tag == tag && each.least_bits <= bits && bits <= each.most_bits;
  });
  if (known == encodings.end())
    fail("encoding ", tag, " with ", bits, " bits is not PCM, floating point, mu-law or A-law");

  wav_header header{.layout = {.channels = field(2, 2),
                               .sample_bytes = known->most_bits / 8,
                               .encoding = known->format,
                               .is_big_endian = is_big_endian},
                    .rate = static_cast<double>(field(4, 4))};
  frame_layout& layout = header.layout;
  const index_t valid_bits = is_extensible && field(18, 2) != 0 ? std::min(field(18, 2), bits) : bits;
  if (tag != float_tag) layout.precision = tag == pcm_tag ? valid_bits : companded_precision;
  if (header.rate == 0) fail("the sampling rate is 0");
  if (const index_t frame = field(12, 2); frame == 0 || frame != layout.frame_bytes()) {
    fail("a frame of ", frame, " bytes does not fit ", layout.channels, " channels of ", bits, " bits");
  }
  return header;
}

}  // namespace

bool starts_as_wav(const std::string& path) {
  const std::string start = bytes_at(path, 0, 12);
  return (start.starts_with("RIFF") || start.starts_with("RIFX") || start.starts_with("RF64")) &&
         start.ends_with("WAVE");
}

wav_header read_wav_header(const std::string& path) {
  if (!starts_as_wav(path)) refuse(path, ": byte 0: this is not the start of a WAV file");
  const bool is_big_endian = bytes_at(path, 0, 4) == "RIFX";
  const auto end = static_cast<index_t>(std::filesystem::file_size(path));
  std::optional<wav_header> header;
  std::optional<index_t> long_size;
  for (index_t at = 12; at + chunk_header_bytes <= end;) {
    const std::string chunk = bytes_at(path, at, chunk_header_bytes);
    index_t size = number_in(chunk.substr(4), is_big_endian);
    at += chunk_header_bytes;
    if (chunk.starts_with("fmt ")) header = read_format(path, at, size, is_big_endian);
    if (chunk.starts_with("ds64")) long_size = number_in(bytes_at(path, at + 8, 8), is_big_endian);
    if (!chunk.starts_with("data")) {
      at += size + size % 2;
      continue;
    }
    if (!header) refuse(path, ": byte ", at, ": the samples come before their format");
    if (size == unknown_size) size = long_size.value_or(end - at);
    if (size < 0 || size > end - at) {
      refuse(path, ": byte ", end, ": the file is cut short, after ", end - at, " of ", size, " bytes of samples");
    }
    frame_layout& layout = header->layout;
    if (size % layout.frame_bytes() != 0) refuse(path, ": byte ", at + size, ": the samples end inside a frame");
    layout.offset = at;
    layout.frames = size / layout.frame_bytes();
    return *header;
  }
  refuse(path, ": byte ", end, ": the file ends before its samples");
}

}  // namespace filter
