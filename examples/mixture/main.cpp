// Fits a Gaussian mixture, with a team for each component in the M step. The tasks are in em.cpp.
#include <iostream>

#include "common/svg.hpp"
#include "mixture/em.hpp"
#include "mixture/input.hpp"
#include "mixture/options.hpp"
#include "mixture/picture.hpp"
#include "mixture/report.hpp"
#include "mixture/start.hpp"

int main(int argc, char** argv) {
  using namespace mixture;
  try {
    const std::optional<options> chosen = parse_options(argc, argv);
    if (!chosen) return 0;
    const input table = load_input(*chosen);
    const model start = choose_start(table.data, chosen->components);

    const sluice::runtime& rt = sluice::default_runtime();
    if (chosen->compare_thrust && !rt.device().is_cuda()) {
      throw std::invalid_argument("--compare-thrust needs a GPU, and the device is the CPU");
    }
    const fit done = fit_with_sluice(rt, table.data, start, chosen->rule);
    print_fit(std::cout, table, done);
    print_speed(std::cout, rt.device(), done);
    if (chosen->compare_thrust) {
      const fit rival = fit_with_thrust(rt.device(), table.data, start, done.iterations);
      print_comparison(std::cout, table.data.rows, done, rival);
    }

    example::save(chosen->picture, draw_fit(table, done));
    std::cout << "Picture: " << chosen->picture << '\n';
    return 0;
  } catch (const std::exception& failure) {
    std::cerr << "mixture: " << failure.what() << '\n';
    return 1;
  }
}
