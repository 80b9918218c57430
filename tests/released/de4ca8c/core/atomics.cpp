#include <sluice/atomic.hpp>
#include <sluice/sluice.hpp>

#include "parts.hpp"

namespace released {
namespace {

template <class T>
struct update_together {
  SLUICE_FN void operator()(index_t i, T* x) const {
    const T value = static_cast<T>(i + 1);
    sluice::atomic_add(x[0], value);
    sluice::atomic_sub(x + 1, 2);
    sluice::atomic_min(x[2], value);
    sluice::atomic_max(x + 3, value);
    if (i != 0) return;
    x[5] = sluice::atomic_exchange(x[4], 8);
    x[7] = sluice::atomic_compare_exchange(x[6], 1, 2);
    x[9] = sluice::atomic_compare_exchange(x + 8, 5, 6);
  }
};

template <class T>
void atomic_numbers() {
  const sluice::buffer<T> x(std::vector<T>{0, 300, 50, 50, 7, 0, 3, 0, 5, 0});
  sluice::for_each(100, update_together<T>{}, x);
  EXPECT(x.to_vector() == std::vector<T>{5050, 100, 1, 100, 8, 7, 3, 3, 6, 5});
}

}  // namespace

void check_atomics() {
  atomic_numbers<int>();
  atomic_numbers<std::uint64_t>();
  atomic_numbers<float>();
  atomic_numbers<double>();
  const sluice::buffer<int> bits(ints{255, 17, 17});
  sluice::for_each(
      4,
      [] SLUICE_FN(int i, int* x) {
        sluice::atomic_and(x[0], ~(1 << i));
        sluice::atomic_or(x + 1, 1 << i);
        sluice::atomic_xor(x[2], 1 << i);
      },
      bits);
  EXPECT(bits.to_vector() == ints{240, 31, 30});
}

}  // namespace released
