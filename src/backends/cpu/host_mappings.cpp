#include "backends/cpu/host_mappings.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <sluice/error.hpp>
#include <system_error>

#include "base/host_memory.hpp"
#include "base/tuning.hpp"

namespace sluice::detail {

namespace {

void check_system_call(int status, const char* call) {
  if (status != 0) throw error(std::system_error(errno, std::generic_category(), call).what());
}

class host_mappings final : public virtual_memory {
 public:
  [[nodiscard]] index_t granularity() const override { return std::max(16 * tuning::kib, sysconf(_SC_PAGESIZE)); }
  [[nodiscard]] index_t available() const override { return host_memory_bytes(); }

  char* reserve(index_t bytes) override {
    void* address = mmap(nullptr, size(bytes), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return address != MAP_FAILED ? static_cast<char*>(address) : nullptr;
  }
  void unreserve(char* address, index_t bytes) noexcept override { munmap(address, size(bytes)); }
  std::optional<frame> make_frame(index_t /*bytes*/) override { return frame{}; }
  void destroy_frame(frame /*unmapped*/) noexcept override {}
  void map(char* address, index_t bytes, frame /*unmapped*/) override {
    check_system_call(mprotect(address, size(bytes), PROT_READ | PROT_WRITE), "mprotect");
  }
  void unmap(char* address, index_t bytes) override {
    check_system_call(mprotect(address, size(bytes), PROT_NONE), "mprotect");
    check_system_call(madvise(address, size(bytes), MADV_DONTNEED), "madvise");
  }

 private:
  static std::size_t size(index_t bytes) { return static_cast<std::size_t>(bytes); }
};

}  // namespace

std::unique_ptr<virtual_memory> make_host_mappings() { return std::make_unique<host_mappings>(); }

}  // namespace sluice::detail
