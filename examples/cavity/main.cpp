// Solves the lid-driven cavity as a plain loop over subdomains. The tasks are in solver.cpp.
#include <chrono>
#include <iostream>

#include "cavity/options.hpp"
#include "cavity/picture.hpp"
#include "cavity/report.hpp"
#include "cavity/solver.hpp"
#include "common/svg.hpp"

int main(int argc, char** argv) {
  using namespace cavity;
  try {
    const std::optional<options> chosen = parse_options(argc, argv);
    if (!chosen) return 0;
    const problem& flow = chosen->flow;
    std::vector<reference> references;
    if (chosen->ghia_u)
      references.push_back(read_reference(*chosen->ghia_u, component::u, flow.reynolds, chosen->format));
    if (chosen->ghia_v)
      references.push_back(read_reference(*chosen->ghia_v, component::v, flow.reynolds, chosen->format));

    const sluice::runtime& rt = sluice::default_runtime();
    print_problem(std::cout, flow);
    const auto began = std::chrono::steady_clock::now();
    const snapshot last = solve(rt, flow, [](const snapshot& latest) { print_progress(std::cout, latest); });
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
    print_result(std::cout, last, references);
    print_speed(std::cout, rt.device(), last, taken.count());

    example::save(chosen->picture, draw_flow(flow, last, references));
    std::cout << "Picture: " << chosen->picture << '\n';
    return 0;
  } catch (const std::exception& failure) {
    std::cerr << "cavity: " << failure.what() << '\n';
    return 1;
  }
}
