#pragma once

#include "support/harness.hpp"

namespace sluice::test {

inline testing::AssertionResult holds(const std::string& text, const std::string& part) {
  return testing::AssertionResult(text.find(part) != std::string::npos) << "looked for '" << part << "' in:\n" << text;
}

/// Runs `program` with its flaw and mended. It returns the line to blame. `start` is "headline: call".
inline void expect_finding(target on, const std::string& start,
                           const std::function<std::string(const runtime&, bool is_mended)>& program) {
  for (const bool is_mended : {false, true}) {
    const runtime rt = make_runtime(on, {.report = true});
    const std::string at = program(rt, is_mended);
    rt.wait();
    if (is_mended) {
      EXPECT_FALSE(holds(rt.report(), start.substr(0, start.find(": ") + 1)));
    } else {
      EXPECT_TRUE(holds(rt.report(), std::string(start).append(" at ").append(at).append("\n     Cost: ")));
    }
  }
}

}  // namespace sluice::test
