#include <sluice/sluice.hpp>
#include <sluice/team.hpp>

#include "parts.hpp"

namespace released {

void check_teams() {
  const sluice::buffer<int, 2> x = sluice::buffer<int>(ints{1, 2, 3, 4, 6, 5}).reshape(2, 3);
  const sluice::buffer<int, 2> sums({2, 3});
  const sluice::buffer<int> totals(2);
  sluice::for_each_team(
      2, 3,
      [] SLUICE_FN(const sluice::team& team, index_t k, view<int, 2> v, view<int, 2> running, int* total) {
        const auto item = [&](index_t i) { return v(k, i); };
        const int top = team.reduce(3, 0, sluice::maximum{}, item);
        const int sum = team.scan(3, 0, sluice::plus{}, item,
                                  [&](index_t i, int before, int through) { running(k, i) = 100 * before + through; });
        const int first = team.once([&] { return v(k, 0); });
        team.for_each(3, [&](index_t i) { v(k, i) += top * first; });
        team.once([&] { total[k] += sum; });
      },
      x, sums, totals);
  EXPECT(x.to_vector() == ints{4, 5, 6, 28, 30, 29});
  EXPECT(sums.to_vector() == ints{1, 103, 306, 4, 410, 1015});
  EXPECT(totals.to_vector() == ints{6, 15});
}

}  // namespace released
