// Solves the lid-driven cavity as a plain loop over subdomains. The tasks are in solver.cpp, and those
// for MPI ranks in rank_solver.cpp.
#include <chrono>
#include <iostream>

#include "cavity/job.hpp"
#include "cavity/options.hpp"
#include "cavity/picture.hpp"
#include "cavity/report.hpp"
#include "common/errors.hpp"
#include "common/files.hpp"

namespace cavity {
namespace {

void solve_and_report(const options& chosen, const std::vector<reference>& references, const part& mine) {
  const problem& flow = chosen.flow;
  const sluice::runtime& rt = sluice::default_runtime();
  if (!mine.is_first) {
    std::ignore = mine.solve(rt, flow, {});
    return;
  }
  print_problem(std::cout, flow);
  const auto began = std::chrono::steady_clock::now();
  const snapshot last = mine.solve(rt, flow, [](const snapshot& latest) { print_progress(std::cout, latest); });
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  print_result(std::cout, last, references);
  print_speed(std::cout, rt.device(), mine.ranks, last, taken.count());

  example::save(chosen.picture, draw_flow(flow, last, references));
  std::cout << "Picture: " << chosen.picture << '\n';
}

void run(const options& chosen) {
  const double reynolds = chosen.flow.reynolds;
  std::vector<reference> references;
  if (chosen.ghia_u) references.push_back(read_reference(*chosen.ghia_u, component::u, reynolds, chosen.format));
  if (chosen.ghia_v) references.push_back(read_reference(*chosen.ghia_v, component::v, reynolds, chosen.format));
  take_part([&](const part& mine) { solve_and_report(chosen, references, mine); });
}

}  // namespace
}  // namespace cavity

int main(int argc, char** argv) {
  return example::exit_status_of("cavity", [&] {
    if (const std::optional<cavity::options> chosen = cavity::parse_options(argc, argv)) cavity::run(*chosen);
  });
}
