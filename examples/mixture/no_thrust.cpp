// Stands in for em_thrust.cu in a build without CUDA.
#include <stdexcept>

#include "mixture/em.hpp"

namespace mixture {

fit fit_with_thrust(sluice::device /*gpu*/, const points& /*data*/, const model& /*start*/, int /*iterations*/) {
  throw std::invalid_argument("Thrust needs a build with CUDA");
}

}  // namespace mixture
