// Stands in for this folder in a build without CUDA.
#include <string>

#include "backends/annotation.hpp"
#include "backends/backends.hpp"

namespace sluice {

int device::cuda_count() { return 0; }

namespace detail {

std::unique_ptr<backend> make_cuda_backend(int ordinal, int /*lanes*/) {
  throw error("there is no GPU cuda:" + std::to_string(ordinal) + ", as Sluice was built without CUDA");
}

std::string cuda_failure_text(int status) { return "CUDA error " + std::to_string(status); }

bool is_on_a_gpu(const void* /*address*/) { return false; }

void annotation::open(const char* /*text*/) noexcept {}

void annotation::close() noexcept {}

}  // namespace detail
}  // namespace sluice
