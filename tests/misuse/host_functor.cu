// With FORGETS_SLUICE_FN this must not compile: nvcc would leave the call out of the kernel.
#include <sluice/for_each.hpp>

#ifdef FORGETS_SLUICE_FN
#define MARK
#else
#define MARK SLUICE_FN
#endif

namespace {
struct set_one {
  MARK void operator()(sluice::index_t i, sluice::view<int> x) const { x[i] = 1; }
};
}  // namespace

int main() { sluice::for_each(1, set_one{}, sluice::buffer<int>(1)); }
