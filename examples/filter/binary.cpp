#include "filter/binary.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "filter/files.hpp"

namespace filter {
namespace {

constexpr index_t bytes_per_read = index_t{1} << 20;

double full_scale(index_t bits) { return static_cast<double>(index_t{1} << (bits - 1)); }

double decode(const char* at, const frame_layout& layout) {
  const std::uint64_t bits = little_endian({at, static_cast<std::size_t>(layout.sample_bytes)});
  if (layout.is_float) {
    return layout.sample_bytes == 8 ? std::bit_cast<double>(bits)
                                    : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  }
  const double share = static_cast<double>(bits) / full_scale(8 * layout.sample_bytes);
  if (layout.sample_bytes == 1) return share - 1;
  return share < 1 ? share : share - 2;
}

/// Returns whether the value was clipped.
bool encode(double value, char* at, const frame_layout& layout) {
  auto bits = std::bit_cast<std::uint64_t>(value);
  double held = value;
  if (!layout.is_float) {
    const double scale = full_scale(8 * layout.sample_bytes - layout.unused_bits);
    value = std::round(value * scale);
    held = std::clamp(value, -scale, scale - 1);
    bits = static_cast<std::uint64_t>(std::llround(layout.sample_bytes == 1 ? held + scale : held))
           << layout.unused_bits;
  } else if (layout.sample_bytes == 4) {
    constexpr double largest = std::numeric_limits<float>::max();
    held = std::clamp(value, -largest, largest);
    bits = std::bit_cast<std::uint32_t>(static_cast<float>(held));
  }
  for (index_t i = 0; i < layout.sample_bytes; ++i) at[i] = static_cast<char>(bits >> (8 * i));
  return held != value;
}

/// Holds a run of frames at a time.
class frame_reader {
 public:
  frame_reader(const std::string& path, const frame_layout& layout, index_t index)
      : path_(path), file_(open_bytes(path)), layout_(layout), index_(index) {}

  /// Loads up to `most` frames, and returns how many.
  index_t load(index_t most) {
    first_ += count_;
    count_ = std::min({most, layout_.frames - first_, 1 + bytes_per_read / layout_.frame_bytes()});
    load_bytes(offset_of(first_), count_ * layout_.frame_bytes());
    return count_;
  }

  index_t read(std::span<double> samples) {
    load(std::ssize(samples));
    for (index_t i = 0; i < count_; ++i) {
      const double value = decode(sample(i), layout_);
      if (!is_sample(value)) {
        refuse(path_, ": sample ", first_ + i + 1, ", at byte ", offset_of(first_ + i) + index_ * layout_.sample_bytes,
               ", is ", value, ", not ", sample_rule);
      }
      samples[static_cast<std::size_t>(i)] = value;
    }
    return count_;
  }

  void copy_bytes(index_t first, index_t last, std::ostream& out) {
    for (; first < last; first += bytes_per_read) {
      load_bytes(first, std::min(bytes_per_read, last - first));
      out << bytes_;
    }
  }

  [[nodiscard]] index_t offset_of(index_t frame) const { return layout_.offset + frame * layout_.frame_bytes(); }
  [[nodiscard]] char* sample(index_t i) {
    return bytes_.data() + (i * layout_.channels + index_) * layout_.sample_bytes;
  }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  void load_bytes(index_t offset, index_t count) {
    bytes_.resize(static_cast<std::size_t>(count));
    if (!file_.seekg(offset).read(bytes_.data(), count)) {
      refuse(path_, ": byte ", offset + file_.gcount(), ": the file cannot be read beyond here");
    }
  }

  std::string path_;
  std::ifstream file_;
  frame_layout layout_;
  index_t index_;  ///< Of the channel
  index_t first_ = 0;
  index_t count_ = 0;
  std::string bytes_;
};

class frame_rewriter final : public rewriter {
 public:
  frame_rewriter(const std::string& path, const frame_layout& layout, index_t index, std::ostream& out)
      : old_(path, layout, index), layout_(layout), size_(size_of(path)), out_(out) {
    old_.copy_bytes(0, layout.offset, out_);
  }

  void write(std::span<const double> samples) override {
    while (const index_t count = old_.load(std::ssize(samples))) {
      for (index_t i = 0; i < count; ++i) {
        if (encode(samples[static_cast<std::size_t>(i)], old_.sample(i), layout_)) ++clipped_;
      }
      out_ << old_.bytes();
      samples = samples.subspan(static_cast<std::size_t>(count));
    }
  }

  index_t finish() override {
    old_.copy_bytes(old_.offset_of(layout_.frames), size_, out_);
    return clipped_;
  }

 private:
  frame_reader old_;
  frame_layout layout_;
  index_t size_;
  std::ostream& out_;
  index_t clipped_ = 0;
};

}  // namespace

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    value |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return value;
}

channel binary_channel(const std::string& path, double rate, const frame_layout& layout, index_t number) {
  if (number == 0 && layout.channels > 1) refuse(path, ": there are ", layout.channels, " channels; pass --channel");
  if (number > layout.channels) refuse(path, ": there is no channel ", number, ", as the last is ", layout.channels);
  const index_t index = std::max<index_t>(number, 1) - 1;
  channel opened{.name = path, .rate = rate, .open = {}, .rewrite = {}};
  opened.open = [=] {
    return std::bind_front(&frame_reader::read, std::make_shared<frame_reader>(path, layout, index));
  };
  opened.rewrite = [=](std::ostream& out) { return std::make_unique<frame_rewriter>(path, layout, index, out); };
  return opened;
}

}  // namespace filter
