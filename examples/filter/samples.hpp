// Streams of samples, whatever holds them.
#pragma once

#include <functional>
#include <memory>
#include <sluice/config.hpp>
#include <span>
#include <string>

#include "common/errors.hpp"

namespace filter {

using example::refuse;
using sluice::index_t;

/// The limit keeps powers from overflowing.
[[nodiscard]] constexpr bool is_sample(double value) { return value > -1e100 && value < 1e100; }
inline constexpr const char* sample_rule = "a number between -1e100 and 1e100";

/// Fills the start of the span with the next samples, and returns how many: 0 at the end. Throws at a faulty one.
using source = std::function<index_t(std::span<double>)>;
using sink = std::function<void(std::span<const double>)>;

/// Writes a copy of a file in which one channel has new samples.
class rewriter {
 public:
  virtual ~rewriter() = default;

  virtual void write(std::span<const double> samples) = 0;
  /// Copies what follows the last sample. Returns how many samples were clipped to fit the file's numbers.
  virtual index_t finish() = 0;
};

/// One channel, which can be read any number of times.
struct channel {
  std::string name;
  double rate = 0;  ///< Samples a second
  std::function<source()> open;
  /// Empty if there is no file. The stream must outlive the rewriter.
  std::function<std::unique_ptr<rewriter>(std::ostream&)> rewrite;
  /// The last line of text that was taken for a heading, from 1, or 0.
  index_t heading_line = 0;
};

[[noreturn]] inline void refuse_changed(const std::string& name) {
  refuse(name, ": the file has changed since it was read");
}

}  // namespace filter
