// for_each, on_host, and the ways in which arguments bind.
#include <sluice/access.hpp>
#include <sluice/for_each.hpp>
#include <sluice/host.hpp>
#include <sluice/range.hpp>
#include <sluice/sluice.hpp>
#include <sluice/task_name.hpp>
#include <span>
#include <string>

#include "parts.hpp"

namespace released {
namespace {

struct add_generically {
  template <class From, class To, class By>
  SLUICE_FN void operator()(index_t i, From from, To to, By& by) const {
    to[i] = from[i] + by;
  }
};

struct sum_parameters {
  const int* in[2];
  view<int> out;
  int factor;
};

void index_spaces() {
  EXPECT(sluice::range().last == 0 && sluice::range(4).first == 0 && sluice::range(4).last == 4);
  const sluice::task_name name("index spaces");
  const sluice::buffer<int> x(4);
  const auto count_up = [] SLUICE_FN(int i, view<int> v) { v[i] += i + 1; };
  sluice::for_each(4, count_up, x);
  sluice::for_each(sluice::range(1, 3), count_up, x);
  sluice::for_each(0, count_up, x);
  EXPECT(x.to_vector() == ints{1, 4, 6, 4});

  const sluice::buffer<index_t, 2> table({2, 3});
  sluice::for_each(
      {2, sluice::range(1, 3)}, [] SLUICE_FN(index_t i, index_t j, view<index_t, 2> v) { v(i, j) = 10 * i + j; },
      table);
  EXPECT(table.to_vector() == indices{0, 1, 2, 0, 11, 12});
  sluice::for_each(
      {3, 1, 2},
      [] SLUICE_FN(index_t i, index_t j, index_t k, view<index_t, 3> v) { v(i, j, k) = 100 * i + 10 * j + k; },
      table.reshape(3, 1, 2));
  EXPECT(table.to_vector() == indices{0, 1, 100, 101, 200, 201});
}

void device_arguments() {
  const sluice::buffer<int> x(ints{1, 2});
  const sluice::buffer<int> y(2, sluice::no_init);
  const sluice::buffer<int> z(2);
  const sluice::scalar<int> s(10);
  sluice::for_each(
      2,
      [] SLUICE_FN(index_t i, view<const int> a, const int* b, const void* c, void* out) {
        static_cast<int*>(out)[i] = a[i] + b[i] + static_cast<const int*>(c)[i];
      },
      x, x, x, sluice::discard(y));
  EXPECT(y.to_vector() == ints{3, 6});

  const sluice::scalar<int> t;
  const sluice::scalar<int> u;
  const int captured = x.to_vector()[0];
  sluice::for_each(
      1,
      [captured] SLUICE_FN(index_t, int a, const int& b, const int* c, int& d, int* e) {
        d = a + b + *c;
        *e = captured;
      },
      s, s, s, t, u);
  EXPECT(t.get() == 30 && u.get() == 1);

  sluice::for_each(2, add_generically{}, sluice::reads(x), y, sluice::reads(s), sluice::also(z));
  EXPECT(y.to_vector() == ints{11, 12});
  sluice::for_each(
      2, [] SLUICE_FN(index_t i, sum_parameters p) { p.out[i] = p.factor * (p.in[0][i] + p.in[1][i]); },
      sluice::pack<sum_parameters>(x, y, sluice::discard(z), 2));
  EXPECT(z.to_vector() == ints{24, 28});
}

void host_arguments() {
  const sluice::buffer<int> x(ints{1, 2});
  const sluice::buffer<int> y(2);
  const sluice::scalar<int> s(10);
  sluice::on_host([](std::span<const int> from, std::span<int> to, int by,
                     const std::string& word) { to[1] = from[1] + by + static_cast<int>(word.size()); },
                  x, y, s, std::string("abc"));
  sluice::on_host([](view<const int> from, int* to) { to[0] = from[0]; }, x, y);
  sluice::on_host([](auto from, auto& to) { to = from.front() + from.back(); }, sluice::reads(y), s);
  EXPECT(y.to_vector() == ints{1, 15} && s.get() == 16);

  sluice::on_host([](int& total, auto... terms) { total = (terms + ...); }, s, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12,
                  13, 14, 15);
  EXPECT(s.get() == 120);

  int seen = 0;
  sluice::on_host([&seen] { seen = 1; }, sluice::also(sluice::discard(y)));
  y.wait();
  EXPECT(seen == 1);
}

}  // namespace

void check_tasks() {
  index_spaces();
  device_arguments();
  host_arguments();
}

}  // namespace released
