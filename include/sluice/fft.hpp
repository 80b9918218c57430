// Fourier transforms as tasks. Link `sluice::fft`.
#pragma once

#include <sluice/complex.hpp>
#include <sluice/sluice.hpp>

namespace sluice {

namespace fft {

/// Which direction divides by the number of points, as NumPy's `norm` says. With `ortho` both divide by its root.
enum class scaling : std::uint8_t { backward, ortho, forward };

struct options {
  /// Cuts the first dimension into this many transforms of equal size.
  detail::count batch = 1;
  scaling scale = scaling::backward;
};

}  // namespace fft

namespace detail {

template <class T>
concept fft_real = std::same_as<T, float> || std::same_as<T, double>;

/// The real type of a number that can be transformed: `complex`, `std::complex`, `float2` and `double2` have two.
template <class Number>
struct precision {};
template <fft_real T>
struct precision<T> : std::type_identity<T> {};
template <class Number>
  requires fft_real<typename Number::value_type> && (sizeof(Number) == 2 * sizeof(typename Number::value_type))
struct precision<Number> : std::type_identity<typename Number::value_type> {};
template <class Number>
  requires(!requires { typename Number::value_type; }) && fft_real<decltype(Number::x)> &&
          std::same_as<decltype(Number::x), decltype(Number::y)> && (sizeof(Number) == 2 * sizeof(Number::x))
struct precision<Number> : std::type_identity<decltype(Number::x)> {};

template <class X>
concept fft_data = buffer_data<X> && requires { typename precision<value_of<X>>::type; };

struct fft_side {
  region data;
  index_t extents[3] = {};
  bool is_real = false;
};

struct fft_call {
  site at;
  fft_side in;
  fft_side out;
  int rank = 1;
  bool is_double = false;
  bool is_inverse = false;
  fft::options choices;
};

void submit_fft(const fft_call& call);
token plan_fft(const fft_call& call);

template <fft_data X>
fft_side side_of(const X& x) {
  fft_side side{.data = region_of(x), .is_real = fft_real<value_of<X>>};
  for (int d = 0; d < handle_of<X>::rank; ++d) side.extents[d] = x.extent(d);
  return side;
}

template <bool Inverse, fft_data In, fft_data Out>
fft_call describe_fft(const site& at, const std::remove_reference_t<In>& in, const std::remove_reference_t<Out>& out,
                      const fft::options& choices) {
  using real = typename precision<value_of<In>>::type;
  refuse_temporary_borrows<In, Out>();
  static_assert(!read_only_data<Out>, "sluice: a transform cannot write to read-only data");
  static_assert(std::same_as<real, typename precision<value_of<Out>>::type>,
                "sluice: a transform needs the same precision on both sides");
  static_assert(handle_of<In>::rank == handle_of<Out>::rank, "sluice: a transform needs the same rank on both sides");
  static_assert(!fft_real<std::conditional_t<Inverse, value_of<In>, value_of<Out>>>,
                "sluice: a spectrum is complex: forward's output, and inverse's input");
  return {at, side_of(in), side_of(out), handle_of<In>::rank, std::same_as<real, double>, Inverse, choices};
}

}  // namespace detail

namespace fft {

/// Writes the spectrum of `in` to `out`, and returns at once. Real data whose last extent is n gives
/// n / 2 + 1 complex numbers there. `in` is not altered, unless `out` overlaps it. Throws if the sizes do not fit.
template <detail::fft_data In, detail::fft_data Out>
void forward(In&& in, Out&& out, const options& choices = {}, detail::origin where = detail::origin::here()) {
  detail::submit_fft(detail::describe_fft<false, In, Out>(detail::site("fft::forward", where), in, out, choices));
}

/// The inverse of `forward` with the same options.
template <detail::fft_data In, detail::fft_data Out>
void inverse(In&& in, Out&& out, const options& choices = {}, detail::origin where = detail::origin::here()) {
  detail::submit_fft(detail::describe_fft<true, In, Out>(detail::site("fft::inverse", where), in, out, choices));
}

/// These start the planning that the same call of `forward` or `inverse` needs, and touch no data.
/// They return at once, with a token to wait on.
template <detail::fft_data In, detail::fft_data Out>
token plan_forward(In&& in, Out&& out, const options& choices = {}, detail::origin where = detail::origin::here()) {
  return detail::plan_fft(
      detail::describe_fft<false, In, Out>(detail::site("fft::plan_forward", where), in, out, choices));
}

template <detail::fft_data In, detail::fft_data Out>
token plan_inverse(In&& in, Out&& out, const options& choices = {}, detail::origin where = detail::origin::here()) {
  return detail::plan_fft(
      detail::describe_fft<true, In, Out>(detail::site("fft::plan_inverse", where), in, out, choices));
}

}  // namespace fft
}  // namespace sluice
