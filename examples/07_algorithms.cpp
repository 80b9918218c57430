// Algorithms are tasks too. Their results stay on the device, so a chain of them never waits for the host.
#include <cstdio>
#include <sluice/algorithm/reduce.hpp>
#include <sluice/algorithm/select.hpp>
#include <sluice/algorithm/transform.hpp>
#include <sluice/sluice.hpp>

int main() {
  const sluice::buffer<int> numbers(1000, sluice::no_init);
  sluice::iota(numbers, 1);
  const sluice::buffer<int> squares = sluice::transform(numbers, [] SLUICE_FN(int n) { return n * n; });

  // Only the device knows how many pass. A counted<T> takes that number on to the next algorithm.
  const sluice::counted<int> odd = sluice::copy_if(squares, [] SLUICE_FN(int n) { return n % 2 == 1; });
  const sluice::scalar<int> total = sluice::sum(odd);

  // <sluice/algorithm.hpp> also has scans, sorts, histograms and segmented reductions.
  std::printf("%ld odd squares add up to %d\n", odd.count.get(), total.get());
  return 0;
}
