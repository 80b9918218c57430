// The input of an inverse real transform.
#pragma once

#include "features/fft/plan.hpp"

namespace sluice::detail {

/// Submits a task that copies half spectra, without what the spectrum of real data cannot have.
void copy_hermitian_part(const site& at, const region& from, const region& to, const transform_shape& shape);

}  // namespace sluice::detail
