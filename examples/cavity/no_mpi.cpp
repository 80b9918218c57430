#include <stdexcept>

#include "cavity/job.hpp"

namespace cavity {

void take_part_as_rank(const program& /*body*/) {
  throw std::runtime_error("this program was built without MPI, so each rank would solve the whole flow");
}

}  // namespace cavity
