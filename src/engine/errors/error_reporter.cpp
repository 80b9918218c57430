#include "engine/errors/error_reporter.hpp"

#include <cstdio>

#include "base/site.hpp"
#include "base/tuning.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

void error_reporter::set_handler(error_handler handler) {
  std::shared_ptr<error_handler> owned(new error_handler(handler), [](error_handler* last) {
    last->destroy(last->state);
    delete last;
  });
  const std::scoped_lock lock(mutex_);
  handler_.swap(owned);
}

void error_reporter::drop_handler_in(address_range code) {
  std::shared_ptr<error_handler> dropped;
  if (const std::scoped_lock lock(mutex_); handler_ && code.holds(handler_->call)) dropped.swap(handler_);
  // A delivery may be under way, unless it is this thread's own.
  while (dropped.use_count() > 1 && this_thread().running == nullptr) std::this_thread::sleep_for(tuning::waiter_spin);
}

void error_reporter::deliver(const std::vector<std::string>& reports) noexcept {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<error_handler> handler = handler_;
  lock.unlock();
  const body_scope scope(runtime_, nullptr);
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
