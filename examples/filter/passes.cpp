#include "filter/passes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <sluice/fft.hpp>
#include <sluice/pipeline.hpp>
#include <sluice/sluice.hpp>

namespace filter {
namespace {

using sluice::buffer;
using sluice::view;
using amplitude = sluice::complex<double>;

constexpr index_t usual_chunk = index_t{1} << 20;
/// A block is at least this many times as long as the filter, so that little of it is overlap.
constexpr std::size_t block_per_tap = 4;
constexpr std::size_t shortest_block = 1024;

/// `start` is the place of `in[0]` in the recording.
struct cut_blocks {
  index_t step;
  index_t start;
  ends extent;

  SLUICE_FN void operator()(index_t block, index_t i, view<const double> in, view<double, 2> blocks) const {
    const index_t k = block * step + i;
    if (start + k < 0) {
      blocks(block, i) = extent.first;
    } else {
      blocks(block, i) = start + k < extent.length && k < in.size() ? in[k] : extent.last;
    }
  }
};

struct multiply_bins {
  SLUICE_FN void operator()(index_t block, index_t bin, view<const amplitude> gain, view<amplitude, 2> bins) const {
    bins(block, bin) = bins(block, bin) * gain[bin];
  }
};

/// Keeps the last `step` samples of each block. The circular convolution has wrapped around into the others.
struct join_blocks {
  index_t step;

  SLUICE_FN void operator()(index_t k, view<const double, 2> blocks, view<double> out) const {
    out[k] = blocks(k / step, blocks.extent(1) - step + k % step);
  }
};

struct cut_segments {
  SLUICE_FN void operator()(index_t segment, index_t i, view<const double> in, view<const double> window,
                            view<double, 2> segments) const {
    segments(segment, i) = window[i] * in[segment * (window.size() / 2) + i];
  }
};

struct square_bins {
  SLUICE_FN void operator()(index_t k, view<const amplitude> bins, view<double> powers) const {
    powers[k] = norm(bins[k]);
  }
};

/// Convolves by overlap-save: all the blocks of a chunk go through one batch of transforms.
class convolver {
 public:
  convolver(const sluice::runtime& rt, std::span<const double> taps, ends extent)
      : rt_(rt),
        extent_(extent),
        reach_(std::ssize(taps) / 2),
        block_(static_cast<index_t>(std::bit_ceil(std::max(shortest_block, block_per_tap * taps.size())))),
        gain_(rt, block_ / 2 + 1, sluice::no_init) {
    const buffer<double> padded(rt, block_);
    sluice::copy(buffer<double>(rt, taps), padded.slice(0, std::ssize(taps)));
    sluice::fft::forward(padded, gain_);
  }

  /// The samples that an output needs on either side.
  [[nodiscard]] index_t reach() const { return reach_; }
  /// The outputs of a block.
  [[nodiscard]] index_t step() const { return block_ - 2 * reach_; }

  /// `first` is the place of `out[0]` in the recording. `in` goes `reach()` further on either side.
  void submit(const buffer<double>& in, const buffer<double>& out, index_t first) const {
    const index_t count = (out.size() + step() - 1) / step();
    const buffer<double, 2> blocks(rt_, {count, block_}, sluice::no_init);
    const buffer<amplitude, 2> bins(rt_, {count, gain_.size()}, sluice::no_init);
    sluice::for_each({count, block_}, cut_blocks{step(), first - reach_, extent_}, in, sluice::discard(blocks));
    sluice::fft::forward(blocks, bins, {.batch = count});
    sluice::for_each({count, gain_.size()}, multiply_bins{}, gain_, bins);
    sluice::fft::inverse(bins, blocks, {.batch = count});
    sluice::for_each(out.size(), join_blocks{step()}, blocks, sluice::discard(out));
  }

 private:
  sluice::runtime rt_;
  ends extent_;
  index_t reach_;
  index_t block_;
  buffer<amplitude> gain_;
};

/// The mean of its squares is 3/8.
std::vector<double> hann_window(index_t size) {
  std::vector<double> window(static_cast<std::size_t>(size));
  for (std::size_t i = 0; i < window.size(); ++i) {
    window[i] = 0.5 - 0.5 * std::cos(2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(size));
  }
  return window;
}

/// The squared transform of each segment of `in`, one after another.
void submit_periodograms(const sluice::runtime& rt, const buffer<double>& in, const buffer<double>& window,
                         const buffer<double>& powers) {
  const index_t width = window.size() / 2 + 1;
  const index_t count = powers.size() / width;
  const buffer<double, 2> segments(rt, {count, window.size()}, sluice::no_init);
  const buffer<amplitude, 2> bins(rt, {count, width}, sluice::no_init);
  sluice::for_each({count, window.size()}, cut_segments{}, in, window, sluice::discard(segments));
  sluice::fft::forward(segments, bins, {.batch = count});
  sluice::for_each(powers.size(), square_bins{}, bins.reshape(powers.size()), sluice::discard(powers));
}

/// For items of `item` samples that need `reach` more on either side, and blocks that give `step`.
sluice::pipeline_options chunking(const pass_options& given, index_t length, index_t item, index_t reach,
                                  index_t step) {
  const index_t samples = given.chunk_samples > 0 ? given.chunk_samples : (usual_chunk + step - 1) / step * step;
  sluice::pipeline_options options;
  options.chunk_items = std::max<index_t>(1, std::min(samples, length + item - 1) / item);
  options.overlap_before = reach;
  options.overlap_after = reach;
  if (given.progress) {
    options.progress = [&given, length, item](index_t done) {
      given.progress(std::min(1.0, static_cast<double>(done * item) / static_cast<double>(length)));
    };
  }
  return options;
}

}  // namespace

void apply_taps(const sluice::runtime& rt, const recording& from, std::span<const double> taps, const sink& write,
                const pass_options& options) {
  const convolver convolve(rt, taps, from.extent);
  const auto body = [&](const buffer<double>& in, const buffer<double>& out, sluice::chunk part) {
    convolve.submit(in, out, part.first_item);
  };
  sluice::pipeline<double, double>(rt, from.open(), write, 1, body,
                                   chunking(options, from.extent.length, 1, convolve.reach(), convolve.step()));
}

spectrum measure(const sluice::runtime& rt, const recording& from, std::span<const double> taps,
                 const pass_options& options) {
  const index_t length = from.extent.length;
  const index_t segment = segment_for(from.samples.rate, length);
  const index_t hop = segment / 2;
  const index_t bins = hop + 1;
  const buffer<double> window(rt, hann_window(segment));
  std::optional<convolver> convolve;
  if (!taps.empty()) convolve.emplace(rt, taps, from.extent);

  // An item is a hop of samples, and gives the powers of the segment that starts with it.
  sluice::pipeline_options chunks =
      chunking(options, length, hop, convolve ? convolve->reach() : 0, convolve ? convolve->step() : hop);
  chunks.overlap_after += hop;
  const auto body = [&](const buffer<double>& in, const buffer<double>& out, sluice::chunk part) {
    if (!convolve) return submit_periodograms(rt, in, window, out);
    const buffer<double> filtered(rt, (part.items + 1) * hop, sluice::no_init);
    convolve->submit(in, filtered, part.first_item * hop);
    submit_periodograms(rt, filtered, window, out);
  };

  // Segments that run past the end are left out.
  const index_t whole_segments = length / hop - 1;
  std::vector<double> sums(static_cast<std::size_t>(bins));
  index_t seen = 0;
  const auto add_up = [&](std::span<const double> powers) {
    for (; !powers.empty() && seen < whole_segments; ++seen, powers = powers.subspan(sums.size())) {
      std::transform(sums.begin(), sums.end(), powers.begin(), sums.begin(), std::plus());
    }
  };
  sluice::pipeline<double, double>(rt, from.open(hop), add_up, {hop, bins}, body, chunks);

  // All bins but the first and last stand for a negative frequency too.
  const double scale = 2 / (from.samples.rate * 3 / 8 * static_cast<double>(segment * whole_segments));
  for (double& each : sums) each *= scale;
  sums.front() /= 2;
  sums.back() /= 2;
  return {.spacing = from.samples.rate / static_cast<double>(segment), .density = std::move(sums)};
}

}  // namespace filter
