#pragma once

#include <memory>
#include <unordered_map>

#include "features/mpi/message.hpp"
#include "features/mpi/requests.hpp"
#include "features/mpi/tuning.hpp"

namespace sluice::detail::mpi {

/// What is under way in this process, over all communicators.
class traffic {
 public:
  void adopt(std::unique_ptr<message> submitted) { messages_.emplace(submitted.get(), std::move(submitted)); }
  void note_begun(message& ready) {
    ready.began = clock::now();
    ready.among_begun = begun_.insert(begun_.end(), &ready);
  }
  /// Destroys a message whose task has been finished.
  void discard(message& done) {
    begun_.erase(done.among_begun);
    messages_.erase(&done);
  }

  [[nodiscard]] bool has_messages() const { return !messages_.empty(); }
  /// Of the messages that have begun, the one that has waited longest; or null.
  [[nodiscard]] const message* oldest() const { return begun_.empty() ? nullptr : begun_.front(); }

  /// When a message that has no ready receive is to be taken in. That costs a copy, and memory.
  [[nodiscard]] clock::time_point time_to_take(clock::time_point seen, index_t bytes) const {
    clock::time_point due = seen + tuning::idle_poll;
    if (const message* held_up = oldest()) {
      due = std::min(due, std::max(seen, held_up->began) + tuning::early_message_delay);
    }
    due += tuning::early_message_delay * (bytes / tuning::mib);
    return early_bytes > tuning::much_early ? std::max(due, last_taken_early + tuning::stall_timeout) : due;
  }

  requests calls;
  staging_account staging;
  index_t early_bytes = 0;  ///< Taken in before their receives were ready
  clock::time_point last_taken_early;

 private:
  std::unordered_map<const message*, std::unique_ptr<message>> messages_;
  std::list<message*> begun_;
};

}  // namespace sluice::detail::mpi
