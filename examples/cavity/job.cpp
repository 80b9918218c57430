#include "cavity/job.hpp"

#include <cstdlib>

namespace cavity {

void take_part(const program& body) {
  for (const char* set_by_launcher : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_RANK"}) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has started
    if (std::getenv(set_by_launcher) != nullptr) return take_part_as_rank(body);
  }
  body({.solve = solve});
}

}  // namespace cavity
