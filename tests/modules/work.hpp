// What the test's library and plug-ins offer. Each build adds an amount of its own.
#pragma once

#include <sluice/sluice.hpp>

struct work {
  using ints = sluice::buffer<int>;

  void (*add)(const ints& x);
  /// Adds `every_way` times, through every kind of task. Some need a GPU, and are then plain ones.
  void (*add_in_every_way)(const ints& x);
  static constexpr int every_way = 1000 + 40 + 30 + 3;
  /// Adds on a worker, long after it has returned.
  void (*add_late)(const ints& x);
  /// Uses only data of its own, and gives the sum of so many amounts.
  int (*count_alone)(int steps);
  /// Transforms ones of many lengths, and says whether each gave its length.
  bool (*transforms_ones)();
  ints (*make)(int value);
  sluice::borrowed<int> (*lend)(std::vector<int>& memory);
  sluice::runtime (*default_runtime)();
  /// A stream call whose launch CUDA refuses.
  void (*fail_on_stream)(const ints& x);
  void (*ignore_errors)();
  /// Null without nvcc.
  void (*kernel)(int* x);
};

extern "C" __attribute__((visibility("default"))) const work* work_of_module();
