// Fourier transforms as tasks. Link `sluice::fft`.
//
// They use cuFFT on a GPU, and FFTW on the CPU. `in` and `out` are buffers or borrows of one rank, 1 to 3, and one
// precision. Their element types pick the kind of transform, and their extents its lengths, which may be any. Empty
// data does nothing. A real number is a `float` or a `double`. A complex one is a `sluice::complex<T>`, a
// `std::complex<T>`, a `float2`, a `double2`, or a like struct of `x` and `y`.
//
// **Layout.** Data is row-major and unpadded. The spectrum of complex data has its extents. For real data:
//
// | Real data | `batch` | Transforms | Spectrum |
// | --- | --- | --- | --- |
// | `b * n` | `b` | `b` of `n` | `b * (n / 2 + 1)` |
// | `{b, n}` | `b` | `b` of `n` | `{b, n / 2 + 1}` |
// | `{m, n}` | 1 | One of `m` by `n` | `{m, n / 2 + 1}` |
// | `{b, m, n}` | `b` | `b` of `m` by `n` | `{b, m, n / 2 + 1}` |
// | `{b * l, m, n}` | `b` | `b` of `l` by `m` by `n` | `{b * l, m, n / 2 + 1}` |
//
// **Slices and overlap.** Any slice works, and `out` may overlap `in` in any way. Otherwise `in` is never altered.
// These cases cost a temporary and a copy:
//
// - The input of a complex-to-real transform, which the libraries would destroy.
// - An overlap, unless a complex transform is exactly in place.
// - On a GPU, data that is not aligned to a complex number, such as a real slice at an odd offset.
//
// Transforms of disjoint slices run side by side. On a GPU, when a thread walks through neighbouring slices with small
// calls of one shape, Sluice merges those that are ready into one call of cuFFT. It does so only for plans that need no
// work area, and only after the merged plan has given the same bits on test data.
//
// **Plans.** The first call of a shape submits a host task that makes its plan, and only the transforms that need the
// plan wait for it. In a `repeat_until` it is made before the first step. Threads share plans, and work areas come from
// the runtime's memory. `runtime_options::fft_plans` bounds the cache.
//
// cuFFT plans on the default stream, so planning waits for what the program has queued there or on a blocking stream.
// It would break the capture of a blocking stream, so it also waits until there is none, and fails after 5 s. To wait
// for a transform during such a capture, plan ahead. A capture that begins while a plan is being made can still break;
// one of a `cudaStreamNonBlocking` stream never does.
//
// On the CPU, threads share out a batch, but one transform uses one thread. FFTW's planner is for one thread at a time,
// and Sluice's lock covers only its own calls. The program must not make or destroy FFTW plans while Sluice may be
// doing so, on a worker or as a runtime shuts down.
//
// **Errors.** Mixed ranks or precisions, a real spectrum, and a read-only `out` do not compile. Extents that do not fit
// each other or the batch throw from the call. A shape that the library refuses, or the CPU without FFTW, spoils `out`,
// and the next call tries again.
#pragma once

#include <sluice/complex.hpp>
#include <sluice/sluice.hpp>

namespace sluice {

namespace fft {

/// Which direction divides by the number of points N, as NumPy's `norm` says. With `backward` it is `inverse`, with
/// `forward` it is `forward`, and with `ortho` both divide by the root of N.
enum class scaling : std::uint8_t { backward, ortho, forward };

/// What the extents of a transform do not say.
struct options {
  /// Cuts the first dimension into this many transforms of equal size.
  detail::count batch = 1;
  /// Scaling is a further pass over the output.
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

/// Writes the spectrum of complex or real data to `out`, and returns at once. Real data whose last extent is n gives
/// n / 2 + 1 complex numbers there.
template <detail::fft_data In, detail::fft_data Out>
void forward(In&& in, Out&& out, const options& choices = {}, detail::origin where = detail::origin::here()) {
  detail::submit_fft(detail::describe_fft<false, In, Out>(detail::site("fft::forward", where), in, out, choices));
}

/// The inverse of `forward` with the same options, to complex or real data. Returns at once.
///
/// To real data it takes any half spectrum, as NumPy's `irfft` and `irfftn` do. In one dimension it ignores the
/// imaginary part of the first number, and of the last if n is even. In two and three, it takes only the Hermitian part
/// of those columns.
template <detail::fft_data In, detail::fft_data Out>
void inverse(In&& in, Out&& out, const options& choices = {}, detail::origin where = detail::origin::here()) {
  detail::submit_fft(detail::describe_fft<true, In, Out>(detail::site("fft::inverse", where), in, out, choices));
}

/// Starts the planning that the same call of `forward` needs, and touches no data. Returns at once, with a token to
/// wait on.
template <detail::fft_data In, detail::fft_data Out>
token plan_forward(In&& in, Out&& out, const options& choices = {}, detail::origin where = detail::origin::here()) {
  return detail::plan_fft(
      detail::describe_fft<false, In, Out>(detail::site("fft::plan_forward", where), in, out, choices));
}

/// The same for `inverse`.
template <detail::fft_data In, detail::fft_data Out>
token plan_inverse(In&& in, Out&& out, const options& choices = {}, detail::origin where = detail::origin::here()) {
  return detail::plan_fft(
      detail::describe_fft<true, In, Out>(detail::site("fft::plan_inverse", where), in, out, choices));
}

}  // namespace fft
}  // namespace sluice
