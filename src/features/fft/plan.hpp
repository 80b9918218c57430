// What cuFFT and FFTW have in common.
#pragma once

#include <array>
#include <memory>
#include <sluice/detail/draft.hpp>
#include <string>

namespace sluice::detail {

enum class transform_kind : std::uint8_t { forward, inverse, real_to_complex, complex_to_real };

/// Contiguous transforms, one after another.
struct transform_shape {
  transform_kind kind = transform_kind::forward;
  bool is_double = false;
  bool is_in_place = false;
  bool is_unaligned = false;  ///< For vector instructions on the CPU
  int rank = 1;
  std::array<index_t, 3> lengths{1, 1, 1};  ///< The first `rank`; of the real side, if there is one
  index_t batch = 1;

  [[nodiscard]] index_t real_bytes() const { return is_double ? size_of<double> : size_of<float>; }
  [[nodiscard]] index_t points() const { return lengths[0] * lengths[1] * lengths[2]; }
  /// "4 transforms of 30 x 20 points"
  [[nodiscard]] std::string text() const {
    std::string words = std::to_string(batch) + (batch == 1 ? " transform of " : " transforms of ");
    for (int d = 0; d < rank; ++d)
      words += (d > 0 ? " x " : "") + std::to_string(lengths.at(static_cast<std::size_t>(d)));
    return words + " points";
  }

  friend bool operator==(const transform_shape&, const transform_shape&) = default;
};

/// Any thread may use a plan, and several at once.
class plan {
 public:
  virtual ~plan() = default;

  [[nodiscard]] virtual index_t work_bytes() const = 0;
  /// On a GPU, queues the whole batch. On the CPU, does one transform. A complex-to-real one destroys its input.
  virtual void execute(void* in, void* out, bool is_inverse, void* work, stream_handle stream) = 0;
};

/// These throw if the library refuses the shape, or was left out of the build.
std::unique_ptr<plan> make_cufft_plan(const transform_shape& shape, core& owner);
std::unique_ptr<plan> make_fftw_plan(const transform_shape& shape);

/// Submits a task that multiplies real numbers by `factor`.
void scale_reals(const site& at, const region& numbers, bool is_double, double factor);

}  // namespace sluice::detail
