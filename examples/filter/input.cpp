#include "filter/input.hpp"

#include <filesystem>

#include "filter/binary.hpp"
#include "filter/text.hpp"
#include "filter/wav.hpp"
#include "table/cell.hpp"

namespace filter {
namespace {

/// In bytes. Throws unless it is a regular file, as a pipe cannot be read twice.
index_t size_of(const std::string& path) {
  std::error_code failure;
  const std::filesystem::file_status status = std::filesystem::status(path, failure);
  if (failure) refuse(path, ": ", failure.message());
  if (!std::filesystem::is_regular_file(status)) refuse(path, ": this is a folder, a pipe or a device, not a file");
  return static_cast<index_t>(std::filesystem::file_size(path));
}

file_kind kind_of(const std::string& path) {
  const std::string extension = example::detail::lower_case(std::filesystem::path(path).extension().string());
  if (extension == ".wav" || starts_as_wav(path)) return file_kind::wav;
  return extension == ".raw" || extension == ".f32" ? file_kind::raw : file_kind::text;
}

frame_layout raw_layout(const std::string& path) {
  frame_layout layout;
  const index_t size = size_of(path);
  layout.frames = size / layout.sample_bytes;
  if (const index_t rest = size % layout.sample_bytes; rest != 0) {
    refuse(path, ": byte ", size - rest, ": the file ends inside a 32-bit float");
  }
  return layout;
}

}  // namespace

channel open_channel(const input& file) {
  if (size_of(file.path) == 0) refuse(file.path, ": the file is empty");
  const file_kind kind = file.kind ? *file.kind : kind_of(file.path);
  if (kind == file_kind::wav) {
    const auto [layout, rate] = read_wav_header(file.path);
    if (file.rate && *file.rate != rate) {
      refuse(file.path, ": the header gives a rate of ", rate, " Hz, but --rate gives ", *file.rate);
    }
    return binary_channel(file.path, rate, layout, file.channel_number);
  }
  if (!file.rate) refuse(file.path, ": only a WAV file gives its sampling rate; pass --rate, in Hz");
  return kind == file_kind::raw ? binary_channel(file.path, *file.rate, raw_layout(file.path), file.channel_number)
                                : text_channel(file.path, *file.rate, file.format, file.channel_number);
}

}  // namespace filter
