// Stands in for whichever of the two libraries the build lacks.
#include "features/fft/plan.hpp"

namespace sluice::detail {

#ifndef SLUICE_HAS_CUFFT
std::unique_ptr<plan> make_cufft_plan(const transform_shape& /*shape*/, core& /*owner*/) {
  throw error("this copy of Sluice was built without cuFFT");
}
#endif

#ifndef SLUICE_HAS_FFTW
std::unique_ptr<plan> make_fftw_plan(const transform_shape& /*shape*/) {
  throw error(
      "transforms on the CPU need FFTW 3: install it (libfftw3-dev), and build Sluice again with SLUICE_FFTW=ON");
}
#endif

}  // namespace sluice::detail
