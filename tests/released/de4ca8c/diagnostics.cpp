// diagnostics options|variables
// The report, traces, checks and shuffling, switched on in either way, on the device that SLUICE_DEVICE names.
// It writes to the current folder.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <fstream>
#include <iterator>
#include <sluice/sluice.hpp>
#include <thread>

#include "expect.hpp"

namespace released {
namespace {

std::atomic<bool> has_heard = false;

sluice::runtime switched_on(bool by_variables) {
  const char* traces = "run%p.json,run%p.svg,run%p.dot";
  if (!by_variables) return sluice::runtime({.report = true, .trace = traces, .check = true, .shuffle = 7});
  setenv("SLUICE_REPORT", "1", 1);
  setenv("SLUICE_TRACE", traces, 1);
  setenv("SLUICE_CHECK", "1", 1);
  setenv("SLUICE_SHUFFLE", "4294967295", 1);
  return {};
}

bool trace_holds(const char* ending, const char* name) {
  std::ifstream file("run" + std::to_string(getpid()) + ending);
  return std::string(std::istreambuf_iterator<char>(file), {}).find(name) != std::string::npos;
}

void run(const sluice::runtime& rt) {
  EXPECT(rt.device() == (wants_gpu() ? sluice::device::cuda(0) : sluice::device::cpu));
  rt.on_error([](const sluice::error&) { has_heard = true; });
  const sluice::buffer<int> x(rt, 1);
  const sluice::buffer<int> y(rt, 1);
  for (int digit = 1; digit <= 5; ++digit) {
    const sluice::task_name name("appender");
    sluice::on_host([](const int* from, int* to, int last) { *to = 10 * *from + last; }, x, y, digit);
    sluice::copy(y, x);
  }
  rt.wait();
  EXPECT(x.to_vector() == ints{12345} && !has_heard);
  EXPECT(!rt.report().empty());
  rt.write_trace();
  EXPECT(trace_holds(".json", "appender") && trace_holds(".dot", "appender") && trace_holds(".svg", "<svg"));

  sluice::on_host([](int* only_to_read) { ++*only_to_read; }, sluice::reads(x));
  for (int tries = 0; tries < 6000 && !has_heard; ++tries) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT(has_heard);
}

}  // namespace
}  // namespace released

int main(int argc, char** argv) {
  if (released::lacks_gpu()) return released::skipped;
  released::run(released::switched_on(argc > 1 && argv[1] == std::string_view("variables")));
}
