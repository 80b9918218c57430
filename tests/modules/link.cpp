#include "modules/work.hpp"

// NOLINTNEXTLINE(misc-use-internal-linkage): host.cpp declares it
extern "C" const work* linked_work() { return work_of_module(); }
