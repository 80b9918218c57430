#pragma once

#include <atomic>
#include <future>

#include "support/wrapped_backend.hpp"

namespace sluice::test {

/// What a back end has handed out, to be read after it has gone.
struct backend_ledger {
  std::atomic<index_t> bytes = 0;
  std::promise<void> ended;

  bool await_end() { return ended.get_future().wait_for(std::chrono::seconds(30)) == std::future_status::ready; }
};

class counting_backend : public wrapped_backend {
 public:
  counting_backend(std::unique_ptr<backend> inner, std::shared_ptr<backend_ledger> ledger)
      : wrapped_backend(std::move(inner)), ledger_(std::move(ledger)) {}
  ~counting_backend() override { ledger_->ended.set_value(); }

  void* allocate(memory_kind kind, index_t bytes) override {
    void* address = wrapped_backend::allocate(kind, bytes);
    if (address != nullptr) ledger_->bytes += bytes;
    return address;
  }
  void free(memory_kind kind, void* address, index_t bytes) noexcept override {
    ledger_->bytes -= bytes;
    wrapped_backend::free(kind, address, bytes);
  }

 private:
  std::shared_ptr<backend_ledger> ledger_;
};

}  // namespace sluice::test
