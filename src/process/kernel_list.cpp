#include "process/kernel_list.hpp"

#include <mutex>
#include <unordered_set>

namespace sluice::detail {

namespace {

struct kernel_list {
  std::mutex mutex;
  std::unordered_set<const kernel_code*> codes;
};

kernel_list& all_kernels() {
  static auto* const list = new kernel_list;
  return *list;
}

}  // namespace

kernel_listing::kernel_listing(const kernel_code& code) noexcept : code_(code) {
  const std::scoped_lock lock(all_kernels().mutex);
  all_kernels().codes.insert(&code_);
}

kernel_listing::~kernel_listing() {
  const std::scoped_lock lock(all_kernels().mutex);
  all_kernels().codes.erase(&code_);
}

std::vector<const void*> listed_kernels() {
  const std::scoped_lock lock(all_kernels().mutex);
  std::vector<const void*> entries;
  for (const kernel_code* code : all_kernels().codes) {
    for (const void* entry : {code->entry, code->table_entry}) {
      if (entry != nullptr) entries.push_back(entry);
    }
  }
  return entries;
}

}  // namespace sluice::detail
