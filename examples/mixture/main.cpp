// Fits a Gaussian mixture, with a team for each component in the M step. The tasks are in em.cpp.
#include <iostream>

#include "common/errors.hpp"
#include "common/files.hpp"
#include "mixture/em.hpp"
#include "mixture/input.hpp"
#include "mixture/options.hpp"
#include "mixture/picture.hpp"
#include "mixture/report.hpp"
#include "mixture/start.hpp"

namespace mixture {
namespace {

void run(const options& chosen) {
  const input table = load_input(chosen);
  const model start = choose_start(table.data, chosen.components);

  const sluice::runtime& rt = sluice::default_runtime();
  if (chosen.compare_thrust && !rt.device().is_cuda()) {
    throw std::invalid_argument("--compare-thrust needs a GPU, and the device is the CPU");
  }
  const fit done = fit_with_sluice(rt, table.data, start, chosen.rule);
  print_fit(std::cout, table, done);
  print_speed(std::cout, rt.device(), done);
  if (chosen.compare_thrust) {
    const fit rival = fit_with_thrust(rt.device(), table.data, start, done.iterations);
    print_comparison(std::cout, table.data.rows, done, rival);
  }

  example::save(chosen.picture, draw_fit(table, done));
  std::cout << "Picture: " << chosen.picture << '\n';
}

}  // namespace
}  // namespace mixture

int main(int argc, char** argv) {
  return example::exit_status_of("mixture", [&] {
    if (const std::optional<mixture::options> chosen = mixture::parse_options(argc, argv)) mixture::run(*chosen);
  });
}
