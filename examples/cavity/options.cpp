#include "cavity/options.hpp"

#include <CLI/CLI.hpp>

#include "common/flags.hpp"

namespace cavity {

std::optional<options> parse_options(int argc, const char* const* argv) {
  constexpr int smallest_grid = 5;  // A row for each subdomain, and the walls
  constexpr int largest_grid = 8193;
  constexpr int most_steps = 1'000'000'000;
  options chosen;
  problem& flow = chosen.flow;

  CLI::App app("Finds the steady flow in a square cavity whose lid slides, and draws it.", "cavity");
  app.add_option("--reynolds", flow.reynolds, "The Reynolds number")->capture_default_str();
  example::add_count(app, "--grid", flow.grid, smallest_grid, largest_grid, "Points along a side, with the walls");
  app.add_option("--time-step", flow.time_step, "By default it follows from the Reynolds number and the grid");
  example::add_count(app, "--max-steps", flow.most_steps, 1, most_steps, "When to stop without a steady flow");
  example::add_count(app, "--snapshot-every", flow.snapshot_every, 1, most_steps, "Steps between snapshots");
  app.add_option("--tolerance", flow.tolerance, "Stop once the stream function changes less per unit of time")
      ->capture_default_str();
  app.add_flag("--on-chip", flow.on_chip, "Run all steps between two snapshots as one iterate");
  app.add_option("--ghia-u", chosen.ghia_u, "Ghia's table of u, with columns such as y and u_re100");
  app.add_option("--ghia-v", chosen.ghia_v, "Ghia's table of v, with columns such as x and v_re100");
  app.add_option("--picture", chosen.picture, "The SVG file to write")->capture_default_str();
  example::add_table_flags(app, chosen.format);
  if (!example::parse_flags(app, argc, argv)) return std::nullopt;

  example::check_between("--reynolds", flow.reynolds, 1e-3, 1e5);
  example::check_between("--tolerance", flow.tolerance, 0, 1);
  example::check_between("--time-step", flow.time_step, 1e-12, 1);
  example::check_apart("--picture", chosen.picture, "table", chosen.ghia_u);
  example::check_apart("--picture", chosen.picture, "table", chosen.ghia_v);
  return chosen;
}

}  // namespace cavity
