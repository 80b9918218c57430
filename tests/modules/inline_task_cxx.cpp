#include "modules/inline_task.hpp"

void increment_without_nvcc(const sluice::buffer<int>& x) { increment_all(x); }
