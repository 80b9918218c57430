#include "runtime/core.hpp"

#include <cstdio>

#include "diagnose/bounds.hpp"
#include "diagnose/checker.hpp"
#include "diagnose/observer.hpp"
#include "runtime/site.hpp"
#include "runtime/this_thread.hpp"
#include "runtime/tuning.hpp"

namespace sluice::detail {

core::core(std::unique_ptr<backend> made, runtime_options given)
    : device(std::move(made)),
      traits(device->traits()),
      options(std::move(given)),
      watcher(options.report || !options.trace.empty() ? std::make_unique<observer>(traits, options) : nullptr),
      checks(options.check ? std::make_unique<checker>(failures) : nullptr),
      pending(options.pending_limit) {
  const auto add_pool = [this](memory_kind kind, index_t limit) {
    pools_[static_cast<std::size_t>(kind)] = std::make_unique<memory_pool>(*device, kind, limit);
  };
  add_pool(memory_kind::device,
           options.memory_limit == 0 ? traits.capacity : std::min(options.memory_limit, traits.capacity));
  add_pool(memory_kind::pinned, tuning::pinned_limit);
  add_pool(memory_kind::pageable, host_memory_bytes());
}

core::~core() = default;

void core::lose_device(std::string cause) {
  const bounds_fault* left = bounds_faults;
  const std::string blamed = left != nullptr && device->is_intact() ? describe(*left) : "";
  failures.lose_device(blamed.empty() ? std::move(cause) : blamed + ", which stopped the device");
}

void core::conclude() {
  failures.report_all();
  deliver(failures.take_reports());
  if (watcher) deliver(watcher->finish());
}

void core::ask(request& question) {
  letters.post({letter::kind::request, &question});
  question.answer.wait();
}

void core::set_handler(error_handler handler) {
  std::shared_ptr<error_handler> owned(new error_handler(handler), [](error_handler* last) {
    last->destroy(last->state);
    delete last;
  });
  const std::scoped_lock lock(handler_mutex_);
  handler_.swap(owned);
}

void core::deliver(const std::vector<std::string>& reports) noexcept {
  std::unique_lock lock(handler_mutex_);
  const std::shared_ptr<error_handler> handler = handler_;
  lock.unlock();
  const body_scope scope(this, nullptr);
  for (const std::string& text : reports) {
    try {
      if (handler) {
        handler->call(handler->state, error("sluice: " + text));
      } else {
        std::fprintf(stderr, "sluice: %s\n", text.c_str());
      }
    } catch (...) {
      std::fprintf(stderr, "sluice: %s (and the handler threw: %s)\n", text.c_str(), current_cause().c_str());
    }
  }
}

}  // namespace sluice::detail
