// Conducts heat through a plate, with a whole solver as one `iterate`. The tasks are in solver.cpp.
#include <iomanip>
#include <iostream>

#include "common/device_name.hpp"
#include "common/flags.hpp"
#include "heat/picture.hpp"

namespace heat {
namespace {

void run(int argc, const char* const* argv) {
  constexpr int most_cells = 8192;
  constexpr int most_steps = 1'000'000;
  problem given;
  std::string picture = "heat.svg";
  CLI::App app("Conducts heat along a channel in a plate, by conjugate gradients, and draws it.", "heat");
  example::add_count(app, "--cells", given.cells, 1, most_cells, "Along a side");
  example::add_count(app, "--steps", given.steps, 1, most_steps, "Each takes 0.004 units of time");
  app.add_option("--picture", picture, "The SVG file to write")->capture_default_str();
  if (!example::parse_flags(app, argc, argv)) return;

  const sluice::runtime& rt = sluice::default_runtime();
  std::cout << given.cells << " x " << given.cells << " cells\n";
  const solution found = solve(rt, given, [steps = given.steps](index_t step, index_t iterations) {
    std::cout << "Step " << step << " of " << steps << ": " << iterations << " iterations\n" << std::flush;
  });
  std::cout << "\nTemperature sum " << std::fixed << std::setprecision(12) << found.temperature_sum
            << "\n\nDevice: " << example::device_name(rt.device()) << '\n'
            << given.steps << " steps and " << found.iterations << " iterations in " << std::setprecision(3)
            << found.seconds << " s\n";
  example::save(picture, draw_temperature(given, found.temperature));
  std::cout << "Picture: " << picture << '\n';
}

}  // namespace
}  // namespace heat

int main(int argc, char** argv) {
  return example::exit_status_of("heat", [&] { heat::run(argc, argv); });
}
