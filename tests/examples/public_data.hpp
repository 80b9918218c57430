#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "table/table.hpp"

/// Tests on the published tables in the folder that SLUICE_TEST_DATA names. Skipped without it.
class public_data : public testing::Test {
 protected:
  void SetUp() override {
    const char* folder = std::getenv("SLUICE_TEST_DATA");  // NOLINT(concurrency-mt-unsafe): nothing sets it
    if (folder == nullptr || *folder == '\0') GTEST_SKIP() << "SLUICE_TEST_DATA is not set";
    folder_ = folder;
  }

  [[nodiscard]] std::string path_of(const std::string& name) const { return folder_ + "/" + name; }
  [[nodiscard]] example::table read(const std::string& name) const { return example::read_table(path_of(name)); }

 private:
  std::string folder_;
};
