#include "filter/binary.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <sndfile.hh>
#include <vector>

#include "common/files.hpp"

namespace filter {
namespace {

constexpr index_t bytes_per_read = index_t{1} << 20;

/// One channel of a file.
struct track {
  std::string path;
  frame_layout layout;
  index_t index;

  /// libsndfile sees the frames as one long channel without a header, so any number of channels will do.
  [[nodiscard]] int format() const {
    return SF_FORMAT_RAW | layout.encoding | (layout.is_big_endian ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE);
  }
};

class frame_reader {
 public:
  explicit frame_reader(const track& from)
      : from_(from), file_(std::filesystem::absolute(from.path).c_str(), SFM_READ, from.format(), 1, 1) {
    if (file_.error() != SF_ERR_NO_ERROR) refuse(from.path, ": ", file_.strError());
    sf_count_t offset = from.layout.offset;
    file_.command(SFC_SET_RAW_START_OFFSET, &offset, sizeof offset);
    file_.seek(0, SEEK_SET);
  }

  index_t operator()(std::span<double> samples) {
    const frame_layout& layout = from_.layout;
    const index_t count =
        std::min({std::ssize(samples), layout.frames - done_, 1 + bytes_per_read / layout.frame_bytes()});
    frames_.resize(static_cast<std::size_t>(count * layout.channels));
    if (file_.read(frames_.data(), std::ssize(frames_)) != std::ssize(frames_)) refuse_changed(from_.path);
    for (index_t i = 0; i < count; ++i, ++done_) {
      const double value = frames_[static_cast<std::size_t>(i * layout.channels + from_.index)];
      if (!is_sample(value)) {
        const index_t byte = layout.offset + (done_ * layout.channels + from_.index) * layout.sample_bytes;
        refuse(from_.path, ": sample ", done_ + 1, ", at byte ", byte, ", is ", value, ", not ", sample_rule);
      }
      samples[static_cast<std::size_t>(i)] = value;
    }
    return count;
  }

 private:
  track from_;
  SndfileHandle file_;
  index_t done_ = 0;
  std::vector<double> frames_;
};

/// Writes by appending to `bytes`.
SndfileHandle open_encoder(int format, std::string& bytes) {
  const auto zero = [](auto...) -> sf_count_t { return 0; };
  const auto append = [](const void* from, sf_count_t count, void* to) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(from), static_cast<std::size_t>(count));
    return count;
  };
  SF_VIRTUAL_IO calls{.get_filelen = zero, .seek = zero, .read = zero, .write = append, .tell = zero};
  SndfileHandle encoder(calls, &bytes, SFM_WRITE, format, 1, 1);
  encoder.command(SFC_SET_CLIPPING, nullptr, SF_TRUE);  // Without it, full scale is one less than in reading
  return encoder;
}

/// Puts the new samples into a copy of the file's own bytes, so that all else stays as it was.
class frame_rewriter final : public rewriter {
 public:
  frame_rewriter(const track& of, std::ostream& out)
      : of_(of), old_(example::open_bytes(of.path)), out_(out), encoder_(open_encoder(of.format(), encoded_)) {
    for (index_t left = of.layout.offset; left > 0; left -= bytes_per_read)
      out_ << take(std::min(left, bytes_per_read));
  }

  void write(std::span<const double> samples) override {
    const auto size = static_cast<std::size_t>(of_.layout.sample_bytes);
    const index_t frame = of_.layout.frame_bytes();
    while (!samples.empty()) {
      std::vector<double> run(std::min(samples.size(), static_cast<std::size_t>(1 + bytes_per_read / frame)));
      for (std::size_t i = 0; i < run.size(); ++i) run[i] = representable(samples[i]);
      encoded_.clear();
      if (encoder_.write(run.data(), std::ssize(run)) != std::ssize(run)) refuse(of_.path, ": ", encoder_.strError());
      std::string frames = take(std::ssize(run) * frame);
      char* const first = frames.data() + of_.index * of_.layout.sample_bytes;
      for (std::size_t i = 0; i < run.size(); ++i)
        encoded_.copy(first + static_cast<index_t>(i) * frame, size, i * size);
      out_ << frames;
      samples = samples.subspan(run.size());
    }
  }

  index_t finish() override {
    if (old_.peek() != std::char_traits<char>::eof()) out_ << old_.rdbuf();
    if (old_.peek() != std::char_traits<char>::eof()) out_.setstate(std::ios::badbit);  // A partial copy sets no flag
    return clipped_;
  }

 private:
  /// libsndfile neither counts what it clips nor knows of unused bits.
  double representable(double value) {
    double high = of_.layout.sample_bytes == 4 ? std::numeric_limits<float>::max() : HUGE_VAL;
    double low = -high;
    if (of_.layout.precision != 0) {
      const auto steps = static_cast<double>(index_t{1} << (of_.layout.precision - 1));
      value = std::round(value * steps) / steps;
      low = -1;
      high = 1 - 1 / steps;
    }
    if (value < low || value > high) ++clipped_;
    return std::clamp(value, low, high);
  }

  std::string take(index_t count) {
    std::string bytes(static_cast<std::size_t>(count), '\0');
    if (!old_.read(bytes.data(), count)) refuse_changed(of_.path);
    return bytes;
  }

  track of_;
  std::ifstream old_;
  std::ostream& out_;
  std::string encoded_;
  SndfileHandle encoder_;
  index_t clipped_ = 0;
};

}  // namespace

channel binary_channel(const std::string& path, double rate, const frame_layout& layout, index_t number) {
  if (number == 0 && layout.channels > 1) refuse(path, ": there are ", layout.channels, " channels; pass --channel");
  if (number > layout.channels) refuse(path, ": there is no channel ", number, ", as the last is ", layout.channels);
  const track chosen{.path = path, .layout = layout, .index = std::max<index_t>(number, 1) - 1};
  return {.name = path,
          .rate = rate,
          .open = [=] { return frame_reader(chosen); },
          .rewrite = [=](std::ostream& out) { return std::make_unique<frame_rewriter>(chosen, out); }};
}

}  // namespace filter
