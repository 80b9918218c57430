#include "filter/wav.hpp"

#include <algorithm>
#include <optional>

#include "filter/files.hpp"

namespace filter {
namespace {

constexpr index_t pcm_tag = 1;
constexpr index_t float_tag = 3;
constexpr index_t extensible_tag = 0xfffe;
constexpr index_t chunk_header_bytes = 8;
constexpr index_t plain_format_bytes = 16;
constexpr index_t extensible_format_bytes = 40;

/// The size of the data in RF64, whose `ds64` chunk has the true one, and from a program that wrote to a pipe.
constexpr index_t unknown_size = 0xffffffff;

/// Fewer at the end of the file.
std::string bytes_at(const std::string& path, index_t offset, index_t count) {
  std::string bytes(static_cast<std::size_t>(count), '\0');
  std::ifstream file = open_bytes(path);
  file.seekg(offset).read(bytes.data(), count);
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  return bytes;
}

index_t number_in(std::string_view bytes, std::size_t offset, std::size_t width) {
  return static_cast<index_t>(little_endian(bytes.substr(offset, width)));
}

wav_header read_format(const std::string& path, index_t offset, index_t size) {
  const auto fail = [&](const auto&... cause) { refuse(path, ": byte ", offset, ": ", cause...); };
  const std::string bytes = bytes_at(path, offset, std::min(size, extensible_format_bytes));
  const bool is_extensible = number_in(bytes, 0, 2) == extensible_tag;
  if (std::ssize(bytes) < (is_extensible ? extensible_format_bytes : plain_format_bytes)) {
    fail("the format chunk is cut short");
  }
  const index_t tag = number_in(bytes, is_extensible ? 24 : 0, 2);
  const index_t bits = number_in(bytes, 14, 2);
  if (tag != pcm_tag && tag != float_tag) fail("encoding ", tag, " is neither PCM nor floating point");
  if (tag == float_tag ? bits != 32 && bits != 64 : bits < 1 || bits > 32)
    fail("cannot read samples of ", bits, " bits");

  wav_header header{.layout = {}, .rate = static_cast<double>(number_in(bytes, 4, 4))};
  frame_layout& layout = header.layout;
  layout.is_float = tag == float_tag;
  layout.channels = number_in(bytes, 2, 2);
  layout.sample_bytes = (bits + 7) / 8;
  const index_t valid_bits = is_extensible ? number_in(bytes, 18, 2) : 0;
  layout.unused_bits = 8 * layout.sample_bytes - (valid_bits > 0 ? std::min(valid_bits, bits) : bits);
  if (header.rate == 0) fail("the sampling rate is 0");
  if (const index_t frame = number_in(bytes, 12, 2); frame == 0 || frame != layout.frame_bytes()) {
    fail("a frame of ", frame, " bytes does not fit ", layout.channels, " channels of ", bits, " bits");
  }
  return header;
}

}  // namespace

bool starts_as_wav(const std::string& path) {
  const std::string start = bytes_at(path, 0, 12);
  return (start.starts_with("RIFF") || start.starts_with("RF64")) && start.ends_with("WAVE");
}

wav_header read_wav_header(const std::string& path) {
  if (!starts_as_wav(path)) refuse(path, ": byte 0: this is not the start of a little-endian WAV file");
  const index_t end = size_of(path);
  std::optional<wav_header> header;
  std::optional<index_t> long_size;
  for (index_t at = 12; at + chunk_header_bytes <= end;) {
    const std::string chunk = bytes_at(path, at, chunk_header_bytes);
    index_t size = number_in(chunk, 4, 4);
    at += chunk_header_bytes;
    if (chunk.starts_with("fmt ")) header = read_format(path, at, size);
    if (chunk.starts_with("ds64")) long_size = number_in(bytes_at(path, at + 8, 8), 0, 8);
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
