// borrow lends Sluice memory that your code owns: pageable, pinned, managed or on the device.
#include <cstdio>
#include <sluice/sluice.hpp>
#include <vector>

using sluice::index_t, sluice::view;

int main() {
  const auto square = [] SLUICE_FN(index_t i, view<int> values) { values[i] *= values[i]; };
  std::vector<int> numbers{1, 2, 3};
  {
    const sluice::borrowed<int> lent = sluice::borrow(numbers);  // Works wherever a buffer does
    sluice::for_each(lent.size(), square, lent);                 // From here on, leave the vector alone

    lent.wait();  // It now holds the result, and is yours until the next task
    std::printf("squared: %d %d %d\n", numbers[0], numbers[1], numbers[2]);
    numbers[0] = 5;

    sluice::for_each(lent.size(), square, lent);
  }  // The end of a borrow waits too
  std::printf("and again: %d %d %d\n", numbers[0], numbers[1], numbers[2]);
  return 0;
}
