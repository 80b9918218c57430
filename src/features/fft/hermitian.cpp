// Makes the input of an inverse real transform the spectrum of real data. cuFFT requires that, and
// otherwise gives results that depend on the length.
#include "features/fft/hermitian.hpp"

#include <sluice/detail/bound.hpp>
#include <sluice/for_each.hpp>

namespace sluice::detail {

namespace {

/// The caller's data may be aligned only as its parts are.
template <std::floating_point T>
struct parts {
  T re;
  T im;
};

/// The first column, and the last if the length is even, hold their own mirror images. Keeping their
/// Hermitian part is what NumPy does: it transforms the other dimensions, and then drops the imaginary parts.
template <std::floating_point T>
struct keep_hermitian_part {
  index_t planes;
  index_t rows;
  index_t length;
  const parts<T>* in;
  parts<T>* out;

  SLUICE_FN void operator()(index_t row, index_t k) const {
    const index_t width = length / 2 + 1;
    parts<T> z = in[row * width + k];
    if (k == 0 || 2 * k == length) {
      const index_t mirror = mirror_of(row);
      const parts<T> other = in[mirror * width + k];
      z = {mean(z.re, other.re), mirror == row ? 0 : mean(z.im, -other.im)};
    }
    out[row * width + k] = z;
  }

  /// Rows count through the whole batch.
  [[nodiscard]] SLUICE_FN index_t mirror_of(index_t row) const {
    if (rows == 1) return row;
    const index_t within = row % (planes * rows);
    const index_t plane = within / rows;
    const index_t line = within - plane * rows;
    return row - within + (plane == 0 ? 0 : planes - plane) * rows + (line == 0 ? 0 : rows - line);
  }

  /// Never overflows, and keeps the bits of equals.
  [[nodiscard]] SLUICE_FN static T mean(T a, T b) { return a == b ? a : a / 2 + b / 2; }
};

template <std::floating_point T>
void copy_as(const site& at, const region& from, const region& to, const transform_shape& form) {
  const auto from_last = [&](int d) {
    return d < form.rank ? form.lengths.at(static_cast<std::size_t>(form.rank - 1 - d)) : 1;
  };
  const index_t width = from_last(0) / 2 + 1;
  const index_t count = from.bytes / size_of<parts<T>>;
  // Drafted here, and not by `for_each`, so that errors name the transform.
  using body = each_index<2, keep_hermitian_part<T>, bundle<std::index_sequence<>>>;
  own_uses<2> own{reading(from), overwriting(to)};
  draft task(at, task_kind::portable_kernel, own.data(), 2);
  submit_indices<body>(task, count, [&] {
    const keep_hermitian_part<T> each{from_last(2), from_last(1), from_last(0), pointer_in<parts<T>>(own[0]),
                                      pointer_in<parts<T>>(own[1])};
    return body{each, {}, {range(count / width), range(width)}};
  });
}

}  // namespace

void copy_hermitian_part(const site& at, const region& from, const region& to, const transform_shape& shape) {
  shape.is_double ? copy_as<double>(at, from, to, shape) : copy_as<float>(at, from, to, shape);
}

}  // namespace sluice::detail
