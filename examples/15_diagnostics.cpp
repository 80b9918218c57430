// Sluice knows every task and wait, so it can say which access is wrong and where the time went.
// SLUICE_CHECK=1 and SLUICE_REPORT=1 do the same for any program, with no change to it.
#include <cstdio>
#include <sluice/sluice.hpp>

using sluice::index_t, sluice::view;

namespace {

struct add {
  SLUICE_FN void operator()(index_t i, view<const int> from, view<int> to) const { to[i] += from[i]; }
};

// The mistake: a task reads memory that nothing has written.
void check_accesses() {
  sluice::runtime_options options;
  options.check = true;
  const sluice::runtime rt(options);
  rt.on_error([](const sluice::error& found) { std::fprintf(stderr, "The check found: %s\n", found.what()); });

  const sluice::buffer<int> unset(rt, 1000, sluice::no_init);
  const sluice::buffer<int> totals(rt, 1000);
  sluice::for_each(totals.size(), add{}, unset, totals);
  rt.wait();
}

// The mistake: each step waits, so the device stands idle until the next is submitted.
void report_losses() {
  sluice::runtime_options options;
  options.report = true;  // It goes to standard error when the runtime ends
  const sluice::runtime rt(options);

  const sluice::buffer<int> ones(rt, 1000);
  const sluice::buffer<int> totals(rt, 1000);
  sluice::fill(ones, 1);
  const sluice::task_name name("count");  // Shows in errors, reports and traces
  while (totals.to_vector().front() < 20) sluice::for_each(totals.size(), add{}, ones, totals);
}

}  // namespace

int main() {
  check_accesses();
  report_losses();
  return 0;
}
