#include <fftw3.h>

#include <mutex>

#include "features/fft/plan.hpp"
#include "process/copies.hpp"

namespace sluice::detail {

namespace {

struct single_calls {
  using real = float;
  using pair = fftwf_complex;
  using handle = fftwf_plan;
  static constexpr auto plan_complex = fftwf_plan_guru64_dft;
  static constexpr auto plan_from_real = fftwf_plan_guru64_dft_r2c;
  static constexpr auto plan_to_real = fftwf_plan_guru64_dft_c2r;
  static constexpr auto run_complex = fftwf_execute_dft;
  static constexpr auto run_from_real = fftwf_execute_dft_r2c;
  static constexpr auto run_to_real = fftwf_execute_dft_c2r;
  static constexpr auto destroy = fftwf_destroy_plan;
};

struct double_calls {
  using real = double;
  using pair = fftw_complex;
  using handle = fftw_plan;
  static constexpr auto plan_complex = fftw_plan_guru64_dft;
  static constexpr auto plan_from_real = fftw_plan_guru64_dft_r2c;
  static constexpr auto plan_to_real = fftw_plan_guru64_dft_c2r;
  static constexpr auto run_complex = fftw_execute_dft;
  static constexpr auto run_from_real = fftw_execute_dft_r2c;
  static constexpr auto run_to_real = fftw_execute_dft_c2r;
  static constexpr auto destroy = fftw_destroy_plan;
};

std::array<fftw_iodim64, 3> dimensions_of(const transform_shape& shape) {
  std::array<fftw_iodim64, 3> dimensions{};
  index_t in = 1;
  index_t out = 1;
  for (auto d = static_cast<std::size_t>(shape.rank); d-- > 0;) {
    const index_t length = shape.lengths.at(d);
    const index_t halved = d + 1 == static_cast<std::size_t>(shape.rank) ? length / 2 + 1 : length;
    dimensions.at(d) = {.n = length, .is = in, .os = out};
    in *= shape.kind == transform_kind::complex_to_real ? halved : length;
    out *= shape.kind == transform_kind::real_to_complex ? halved : length;
  }
  return dimensions;
}

template <class Calls>
  requires std::floating_point<typename Calls::real>
class plan_of_fftw final : public plan {
  using real = typename Calls::real;
  using pair = typename Calls::pair;

 public:
  explicit plan_of_fftw(const transform_shape& shape) : kind_(shape.kind) {
    // An estimated plan looks only at whether its arrays are aligned, and the same.
    alignas(64) std::array<std::byte, 128> nowhere{};
    void* in = nowhere.data();
    void* out = nowhere.data() + (shape.is_in_place ? 0 : 64);
    const unsigned flags = FFTW_ESTIMATE | (shape.is_unaligned ? FFTW_UNALIGNED : 0U);
    const auto dimensions = dimensions_of(shape);
    const std::scoped_lock lock(fftw_mutex());
    if (kind_ == transform_kind::real_to_complex) {
      handle_ = Calls::plan_from_real(shape.rank, dimensions.data(), 0, nullptr, static_cast<real*>(in),
                                      static_cast<pair*>(out), flags);
    } else if (kind_ == transform_kind::complex_to_real) {
      handle_ = Calls::plan_to_real(shape.rank, dimensions.data(), 0, nullptr, static_cast<pair*>(in),
                                    static_cast<real*>(out), flags);
    } else {
      handle_ = Calls::plan_complex(shape.rank, dimensions.data(), 0, nullptr, static_cast<pair*>(in),
                                    static_cast<pair*>(out),
                                    kind_ == transform_kind::forward ? FFTW_FORWARD : FFTW_BACKWARD, flags);
    }
    if (handle_ == nullptr) throw error("FFTW refused " + shape.text());
  }
  plan_of_fftw(const plan_of_fftw&) = delete;
  plan_of_fftw& operator=(const plan_of_fftw&) = delete;
  ~plan_of_fftw() override {
    const std::scoped_lock lock(fftw_mutex());
    Calls::destroy(handle_);
  }

  [[nodiscard]] index_t work_bytes() const override { return 0; }

  void execute(void* in, void* out, bool /*is_inverse*/, void* /*work*/, stream_handle /*stream*/) override {
    if (kind_ == transform_kind::real_to_complex) {
      Calls::run_from_real(handle_, static_cast<real*>(in), static_cast<pair*>(out));
    } else if (kind_ == transform_kind::complex_to_real) {
      Calls::run_to_real(handle_, static_cast<pair*>(in), static_cast<real*>(out));
    } else {
      Calls::run_complex(handle_, static_cast<pair*>(in), static_cast<pair*>(out));
    }
  }

 private:
  transform_kind kind_;
  typename Calls::handle handle_ = nullptr;
};

}  // namespace

std::unique_ptr<plan> make_fftw_plan(const transform_shape& shape) {
  if (shape.is_double) return std::make_unique<plan_of_fftw<double_calls>>(shape);
  return std::make_unique<plan_of_fftw<single_calls>>(shape);
}

}  // namespace sluice::detail
