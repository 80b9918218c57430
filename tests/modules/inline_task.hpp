// A task in an inline function, of which two compilers each make a version.
#pragma once

#include <sluice/sluice.hpp>

struct increment {
  SLUICE_FN void operator()(sluice::index_t i, sluice::view<int> x) const { ++x[i]; }
};

[[gnu::noinline]] inline void increment_all(const sluice::buffer<int>& x) {
  sluice::for_each(x.size(), increment{}, x);
}

void increment_without_nvcc(const sluice::buffer<int>& x);
