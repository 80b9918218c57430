#include <sluice/for_each.hpp>

#include "features/fft/plan.hpp"

namespace sluice::detail {

namespace {

template <std::floating_point T>
struct multiply {
  SLUICE_FN void operator()(index_t i, T* numbers, T factor) const { numbers[i] *= factor; }
};

template <std::floating_point T>
void scale_as(const site& at, const region& numbers, double factor) {
  const index_t count = numbers.bytes / size_of<T>;
  const auto all = peer::make<buffer<T>>(share(numbers.memory), numbers.offset, shape<1>(count));
  sluice::for_each(domain<1>(count, at.where), multiply<T>{}, all, static_cast<T>(factor));
}

}  // namespace

void scale_reals(const site& at, const region& numbers, bool is_double, double factor) {
  is_double ? scale_as<double>(at, numbers, factor) : scale_as<float>(at, numbers, factor);
}

}  // namespace sluice::detail
