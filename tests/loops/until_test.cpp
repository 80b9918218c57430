// repeat_until, with tasks that both back ends have.
#include <complex>
#include <cstring>
#include <sluice/loop/repeat_until.hpp>

#include "support/gate.hpp"

namespace sluice::test {
namespace {

using step_number = const scalar<index_t>&;

BACKEND_TEST(repeat_until, stops_after_the_step_that_a_plain_loop_would) {
  const scalar<bool> done(rt, true);
  for (const index_t size : {1, 5000, 1'100'000}) {
    const buffer<int> before(rt, size);
    const buffer<int> after(rt, size);
    for (const int wanted : {1, 2, 3, 15, 16, 17, 33, 100}) {
      for (const int limit : {0, 1, 16, 1000}) {
        if (size > 5000 && wanted > 3 && on != target::cuda) continue;
        SCOPED_TRACE(testing::Message() << size << " items, done at " << wanted << ", at most " << limit);
        fill(before, 0);
        fill(after, 0);
        const scalar<index_t> steps = repeat_until(done, limit, [&] {
          add(before, 1);
          test_reached(before, wanted, done);
          assign_plus(after, before, 0);
        });
        EXPECT_EQ(steps.get(), std::min(wanted, limit));
        EXPECT_EQ(done.get(), wanted <= limit);
        EXPECT_EQ(before.to_vector().back(), std::min(wanted, limit));
        EXPECT_EQ(after.to_vector().back(), std::min(wanted, limit));
      }
    }
  }
  if (uses_graphs()) EXPECT_EQ(rt.stats().host_driven_loops, 0);
}

BACKEND_TEST(repeat_until, gives_the_step_number_to_any_task) {
  const scalar<bool> done(rt);
  const buffer<int> first(rt, 3000);
  const buffer<int> second(rt, 10);
  const auto steps = repeat_until(done, 1000, [&](step_number step) {
    add_step(first, step);
    add_step(second, step);
  });
  repeat_until(done, 1000, [&](step_number step) { add_step(first, step); });
  EXPECT_EQ(steps.get(), 1000);
  EXPECT_EQ(first.to_vector(), std::vector(3000, 999'000));
  EXPECT_EQ(second.to_vector(), std::vector(10, 499'500));
}

BACKEND_TEST(repeat_until, tests_done_only_at_the_end_of_a_step) {
  const scalar<bool> done(rt);
  const buffer<int> x(rt, 1);
  const auto steps = repeat_until(done, 100, [&] {
    fill(done, true);
    add(x, 1);
    test_reached(x, 40, done);
  });
  EXPECT_EQ(steps.get(), 40);
  EXPECT_EQ(repeat_until(done, 7, [] {}).get(), 7);
  EXPECT_FALSE(done.get());
}

GATED_TEST(repeat_until, returns_at_once_and_keeps_its_data_alive) {
  const gate held(on);
  const buffer<int> x(rt, 100);
  scalar<index_t> steps(rt);
  held.hold(x);
  {
    const scalar<bool> done(rt);
    const buffer<int> ones(rt, std::vector(100, 1));
    steps = repeat_until(done, 1000, [&] {
      const buffer<int> fresh(rt, 100);
      mix(fresh, ones, 0);
      const buffer<int> uploaded(rt, iota(100'000));
      add(uploaded, 1);
      mix(fresh, uploaded.slice(0, 100), 0);
      add(x.slice(0, 1), 1);
      copy(fresh.slice(99, 1), x.slice(99, 1));
      test_reached(x, 25, done);
    });
  }
  EXPECT_FALSE(steps.ready());
  EXPECT_TRUE(held.is_shut());
  held.open();
  EXPECT_EQ(steps.get(), 25);
  EXPECT_EQ(x.to_vector()[99], mixed(mixed(0, 1, 0), 100, 0));
}

BACKEND_TEST(repeat_until, nests_and_takes_long_bodies) {
  const scalar<bool> outer_done(rt);
  const scalar<bool> inner_done(rt);
  const scalar<index_t> last_inner(rt);
  const buffer<int> inner(rt, 1);
  const buffer<int> total(rt, 1);
  const auto steps = repeat_until(outer_done, 100, [&] {
    fill(inner, 0);
    const auto count = repeat_until(inner_done, 100, [&] {
      add(inner, 1);
      add(total, 1);
      test_reached(inner, 13, inner_done);
    });
    copy(count, last_inner);
    for (int k = 0; k < 300; ++k) add(total, 1);
    test_reached(total, 5 * 313, outer_done);
  });
  EXPECT_EQ(steps.get(), 5);
  EXPECT_EQ(last_inner.get(), 13);
  if (uses_graphs()) EXPECT_EQ(rt.stats().host_driven_loops, 0);
}

BACKEND_TEST(repeat_until, works_on_borrowed_memory) {
  for (const index_t size : {10, 100'000}) {
    std::vector<int> counts = iota(size);
    std::vector<int> copies(counts.size());
    const std::vector<int> fixed = iota(size, 5);
    const auto x = borrow(rt, counts);
    const auto y = borrow(rt, copies);
    const auto z = borrow(rt, fixed);
    const scalar<bool> done(rt);
    repeat_until(done, 100, [&] {
      add(x, 1);
      copy(z, y);
      add(y, 1);
      test_reached(x, 20, done);
    });
    x.wait();
    y.wait();
    EXPECT_TRUE(counts == iota(size, 20));
    EXPECT_TRUE(copies == iota(size, 6));
  }
}

BACKEND_TEST(repeat_until, is_entered_again_with_other_data_and_no_new_graph) {
  const runtime own = make_runtime(on, {.lanes = 1});
  on_threads(2, [&](int thread) {
    for (int round = 1; round <= 50; ++round) {
      const scalar<bool> done(own);
      const buffer<int> x(own, 50);
      const auto steps = repeat_until(done, 500 + round, [&] {
        add(x, 1 + thread);
        test_reached(x, round * (1 + thread), done);
      });
      EXPECT_EQ(steps.get(), round);
    }
  });
  EXPECT_EQ(own.stats().graphs_built, on == target::cuda ? 1 : 0);
}

struct drag {
  float coefficient;
  float offset;
};

BACKEND_TEST(repeat_until, refuses_a_body_that_differs_between_steps) {
  const scalar<bool> done(rt, true);
  buffer<int> a(rt, 10);
  buffer<int> b(rt, 10);
  int changing = 0;
  const auto refused = [&](const std::function<void()>& body, std::initializer_list<std::string> parts) {
    return throws([&] { repeat_until(done, 5, body); }, parts);
  };
  EXPECT_TRUE(refused([&] { assign_plus(b, a, 1), std::swap(a, b); },
                      {"repeat_until at", "for_each at", "swapped", "two steps"}));
  EXPECT_TRUE(refused([&] { add(a, ++changing); }, {"plain argument", "scalar"}));
  EXPECT_TRUE(refused([&] { fill(a, ++changing); }, {"fill at", "plain argument"}));
  EXPECT_TRUE(refused([&] { add(a.slice(changing++ % 2, 5), 1); }, {"other data"}));
  EXPECT_TRUE(refused([&] { changing++ % 2 == 0 ? add(a, 1) : fill(a, 1); }, {"every step"}));
  EXPECT_TRUE(refused([&] { changing++ % 2 == 0 ? add(a, 1) : void(); }, {"every step"}));
  EXPECT_TRUE(refused([&] { (void)a.to_vector(); }, {"to_vector at", "waits", "after the loop"}));
  EXPECT_TRUE(refused([&] { rt.wait(); }, {"waits"}));
  EXPECT_TRUE(refused([&] { on_host([] {}, also(a)); }, {"on_host at", "host task"}));
  EXPECT_TRUE(refused([&] { const auto x = borrow(rt, &changing, 1); }, {"Borrow before"}));
  const buffer<int> foreign(make_runtime(target::cpu), 1);
  EXPECT_TRUE(refused([&] { fill(foreign, 1); }, {"another runtime"}));
  EXPECT_TRUE(throws([&] { repeat_until(done, 5, [](step_number step) { fill(step, 0); }); }, {"step number"}));
  EXPECT_TRUE(throws([&] { repeat_until(done, -1, [] {}); }, {"max_steps is -1"}));
  EXPECT_THROW(repeat_until(done, 5, [&] { add(a, 1), throw std::domain_error("mine"); }), std::domain_error);
  static_assert(detail::unpadded<drag> && !detail::unpadded<std::pair<char, int>>);

  EXPECT_TRUE(done.get());
  EXPECT_EQ(a.to_vector(), std::vector(10, 0));
  EXPECT_EQ(b.to_vector(), std::vector(10, 0));

  EXPECT_TRUE(refused([&] { b = a.clone(); }, {"rebound", "before the loop"}));
  EXPECT_TRUE(throws([&] { (void)b.to_vector(); }, {"did not run"}));
}

BACKEND_TEST(repeat_until, compares_inner_loops_and_padded_values_too) {
  const scalar<bool> done(rt);
  const scalar<bool> inner_done(rt);
  buffer<int> a(rt, 10);
  buffer<int> b(rt, 10);
  const buffer<int> fixed_a = a;
  const buffer<int> fixed_b = b;
  const auto nested = [&](const std::function<void()>& last, const std::function<void()>& after) {
    repeat_until(done, 5, [&] {
      repeat_until(inner_done, 2, [&] { add(fixed_a, 1), add(fixed_b, 1), last(); });
      after();
    });
  };
  bool red = false;
  EXPECT_TRUE(throws([&] { nested([&] { add(a, 1); }, [&] { std::swap(a, b); }); }, {"swapped"}));
  EXPECT_TRUE(throws([&] { nested([&] { red ? add(a, 1) : fill(a, 1); }, [&] { red = !red; }); }, {"every step"}));

  const scalar<std::complex<double>> z(rt);
  double changing = 0;
  EXPECT_TRUE(throws([&] { repeat_until(done, 5, [&] { fill(z, {0, ++changing}); }); }, {"plain argument"}));
  struct padded {
    double dt;
    char tag;
  };
  const scalar<padded> p(rt);
  int garbage = 0;
  repeat_until(done, 5, [&] {
    padded value;
    std::memset(&value, ++garbage, sizeof value);
    value.dt = 1;
    value.tag = 'a';
    fill(p, value);
  });
#if __has_builtin(__builtin_clear_padding)
  EXPECT_TRUE(throws([&] { repeat_until(done, 5, [&] { fill(p, {++changing, 'a'}); }); }, {"plain argument"}));
#endif
}

BACKEND_TEST(repeat_until, needs_memory_for_the_temporaries_of_one_step) {
  const runtime small = make_runtime(on, {.memory_limit = 6 << 20});
  const scalar<bool> done(small);
  const buffer<int> x(small, 1);
  repeat_until(done, 3, [&] {
    const buffer<int> temporary(small, 1 << 20);
    mix(x, temporary.slice(0, 1), 1);
  });
  EXPECT_EQ(x.to_vector()[0], mixed(mixed(1, 0, 1), 0, 1));
  EXPECT_TRUE(
      throws([&] { repeat_until(done, 3, [&] { const buffer<int> foreign(rt, iota(4)); }); }, {"another runtime"}));
}

BACKEND_TEST(repeat_until, does_not_run_on_spoiled_data_that_it_reads) {
  const scalar<bool> done(rt);
  const buffer<int> x(rt, 2);
  const buffer<int> y(rt, 1);
  on_host([](std::span<int>) { throw std::runtime_error("planned"); }, x);
  const auto steps = repeat_until(done, 3, [&] { mix(y, x, 0); });
  EXPECT_TRUE(throws([&] { (void)steps.get(); }, {"planned"}));
  EXPECT_TRUE(throws([&] { y.wait(); }, {"planned"}));
  repeat_until(done, 3, [&] { fill(x.slice(0, 1), 1), fill(x.slice(1, 1), 1), add(x, 1); });
  EXPECT_EQ(x.to_vector()[0], 2);
}

}  // namespace
}  // namespace sluice::test
