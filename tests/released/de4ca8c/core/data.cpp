// Buffers, borrows, scalars, tokens and views.
#include <array>
#include <future>
#include <sluice/borrow.hpp>
#include <sluice/buffer.hpp>
#include <sluice/copy.hpp>
#include <sluice/host.hpp>
#include <sluice/scalar.hpp>
#include <sluice/token.hpp>
#include <span>

#include "parts.hpp"

namespace released {
namespace {

template <class Handle, class Element>
constexpr bool holds_ints =
    std::is_same_v<typename Handle::element_type, Element> && std::is_same_v<typename Handle::value_type, int>;
static_assert(holds_ints<sluice::buffer<const int, 2>, const int> && holds_ints<view<const int, 2>, const int>);
static_assert(holds_ints<sluice::borrowed<int>, int> && holds_ints<sluice::scalar<int>, int>);
static_assert(sluice::buffer<int>::rank == 1 && sluice::buffer<int, 3>::rank == 3);

void new_buffers(const sluice::runtime& rt) {
  EXPECT(sluice::buffer<int>().empty());
  EXPECT(sluice::buffer<int>(2).to_vector() == ints{0, 0});
  EXPECT(sluice::buffer<int, 2>({2, 3}).to_vector() == ints(6));
  EXPECT(sluice::buffer<int, 3>(rt, {2, 3, 4}).to_vector() == ints(24));
  const sluice::no_init_t tag = sluice::no_init;
  for (const auto& x : {sluice::buffer<int>(2, tag), sluice::buffer<int>(rt, 2U, sluice::no_init)}) {
    sluice::fill(x, 7);
    EXPECT(x.to_vector() == ints{7, 7});
  }
  const sluice::buffer deduced(ints{1, 2});
  const sluice::buffer placed(rt, std::array{3, 4});
  EXPECT(deduced.to_vector() == ints{1, 2} && placed.to_vector() == ints{3, 4});
}

void buffer_handles() {
  sluice::buffer<int> x(ints{0, 1, 2, 3, 4, 5});
  EXPECT(x.size() == 6 && !x.empty() && x.extent(0) == 6);
  EXPECT(x.reshape(3, 2).slice(1, 1).to_vector() == ints{2, 3});
  EXPECT(x.reshape({2, 3}).extent(1) == 3 && x.reshape(2, 3).reshape(6).extent(0) == 6);
  EXPECT(x.reshape(1, 2, 3).extent(2) == 3 && x.reshape({3, 2, 1}).extent(1) == 2);
  EXPECT(x.as<std::uint16_t>().size() == 12 && x.as<unsigned>().to_vector()[5] == 5U);

  const sluice::buffer<const int> alias = x;
  sluice::buffer<int> twin = x.clone();
  sluice::copy(x.slice(0, 4), x.slice(1, 4));
  x.wait();
  EXPECT(alias.to_vector() == ints{0, 0, 1, 2, 3, 5} && twin.to_vector() == ints{0, 1, 2, 3, 4, 5});

  twin = x.slice(5, 1);
  x.swap(twin);
  EXPECT(x.size() == 1 && twin.size() == 6);
  swap(x, twin);
  const sluice::buffer<int> moved = std::move(twin);
  twin = moved;
  EXPECT(x.size() == 6 && twin.to_vector() == ints{5});
}

/// Has `data` and `size`, but is no range.
struct two_ints {
  int items[2] = {};
  int* data() { return items; }
  std::size_t size() const { return 2; }
};

void borrows(const sluice::runtime& rt) {
  ints host(8);
  ints whole(2);
  two_ints own[2];
  {
    const sluice::borrowed<int> all[] = {sluice::borrow(host.data(), 2),
                                         sluice::borrow(rt, host.data() + 2, 2),
                                         sluice::borrow(std::span(host).subspan(4, 2)),
                                         sluice::borrow(rt, std::span(host).last(2)),
                                         sluice::borrow(whole),
                                         sluice::borrow(own[0]),
                                         sluice::borrow(rt, own[1])};
    int value = 0;
    for (const auto& each : all) sluice::fill(each, ++value);
  }
  EXPECT(host == ints{1, 1, 2, 2, 3, 3, 4, 4} && whole == ints{5, 5} && own[0].items[1] == 6 && own[1].items[1] == 7);

  const ints fixed{8, 9};
  const sluice::borrowed<const int> from = sluice::borrow(fixed);
  sluice::borrowed<int> a;
  sluice::borrowed<int> b;
  a = sluice::borrow(whole);
  a.swap(b);
  EXPECT(a.empty() && b.size() == 2);
  swap(a, b);
  const sluice::borrowed<int> to = std::move(a);
  sluice::copy(from, to);
  to.wait();
  EXPECT(whole == fixed);
}

void scalars(const sluice::runtime& rt) {
  const sluice::scalar<int> zero;
  const sluice::scalar<int> five(5);
  EXPECT(zero.get() == 0 && five.get() == 5);
  EXPECT(sluice::scalar<int>(rt).get() == 0 && sluice::scalar<int>(rt, 6).get() == 6);
  sluice::copy(five, zero);
  sluice::fill(five, 1);
  EXPECT(zero.get() == 5 && five.get() == 1);

  std::promise<int> gate;
  sluice::on_host([&gate](int& value) { value = gate.get_future().get(); }, five);
  EXPECT(!five.ready());
  gate.set_value(9);
  five.wait();
  EXPECT(five.ready() && five.get() == 9);
}

void tokens(const sluice::runtime& rt) {
  for (const sluice::token& turn : {sluice::token(), sluice::token(rt)}) {
    ints order;
    sluice::on_host([&order] { order.push_back(1); }, sluice::also(turn));
    sluice::on_host([&order] { order.push_back(2); }, sluice::also(sluice::reads(turn)));
    sluice::on_host([&order] { order.push_back(3); }, turn);
    turn.wait();
    EXPECT(order == ints{1, 2, 3});
  }
}

void views() {
  int items[] = {0, 1, 2, 3, 4, 5};
  const view<int> line(items, 6);
  const view<const int, 2> table = view<int, 2>(items, 2, 3);
  const view<int, 3> block(items, 3, 1, 2);
  EXPECT(line[4] == 4 && line(5) == 5 && table(1, 0) == 3 && block(2, 0, 1) == 5);
  EXPECT(view<int>().empty() && !line.empty() && block.size() == 6 && table.extent(1) == 3);
  EXPECT(table.data() == items && line.begin() == items && line.end() == items + 6);
}

}  // namespace

void check_data() {
  const sluice::runtime rt;
  new_buffers(rt);
  buffer_handles();
  borrows(rt);
  scalars(rt);
  tokens(rt);
  views();
}

}  // namespace released
