#pragma once

#include <memory>
#include <unordered_map>

#include "mpi/message.hpp"
#include "mpi/requests.hpp"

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

  requests calls;
  index_t early_bytes = 0;  ///< Taken in before their receives were ready

 private:
  std::unordered_map<const message*, std::unique_ptr<message>> messages_;
  std::list<message*> begun_;
};

}  // namespace sluice::detail::mpi
