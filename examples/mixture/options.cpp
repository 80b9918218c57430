#include "mixture/options.hpp"

#include <CLI/CLI.hpp>
#include <cmath>

#include "common/flags.hpp"

namespace mixture {

std::optional<options> parse_options(int argc, const char* const* argv) {
  constexpr int most_components = 256;
  constexpr int most_points = 2'000'000'000;
  constexpr int most_iterations = 1'000'000;
  constexpr std::size_t made_up_components = 4;
  options chosen;

  CLI::App app("Fits a mixture of Gaussians with full covariances to the rows of a table, and draws it.", "mixture");
  const auto add_count = [&app](const char* flag, auto& count, int most, const char* help) {
    return example::add_count(app, flag, count, 1, most, help);
  };
  CLI::Option* file =
      app.add_option("file", chosen.file, "A table with a row for each point; without it, they are made up");
  const CLI::Option* components =
      add_count("--components", chosen.components, most_components, "Gaussians to fit; by default 2 for a file, else 4")
          ->default_str("");
  add_count("--points", chosen.points, most_points, "Points to make up")->excludes(file);
  add_count("--dimensions", chosen.dimensions, static_cast<int>(most_columns), "Columns to make up")->excludes(file);
  example::add_list(app, "--columns", chosen.columns,
                    "The columns to use, of which two are drawn; by default all that hold numbers");
  add_count("--max-iterations", chosen.rule.most_iterations, most_iterations, "When to stop without convergence");
  add_count("--check-every", chosen.rule.check_every, most_iterations, "Iterations between tests of convergence");
  app.add_option("--tolerance", chosen.rule.tolerance, "Stop once log-likelihood per point changes less between tests")
      ->capture_default_str();
  app.add_option("--picture", chosen.picture, "The SVG file to write")->capture_default_str();
  app.add_flag("--compare-thrust", chosen.compare_thrust,
               "Also time the same fit in blocking Thrust calls; needs a GPU");
  example::add_table_flags(app, chosen.format);
  if (!example::parse_flags(app, argc, argv)) return std::nullopt;
  if (!std::isfinite(chosen.rule.tolerance) || chosen.rule.tolerance < 0) {
    throw std::invalid_argument("--tolerance must be a finite number, 0 or more");
  }
  example::check_apart("--picture", chosen.picture, "table", chosen.file);
  if (!chosen.file && components->count() == 0) chosen.components = made_up_components;
  return chosen;
}

}  // namespace mixture
