#pragma once

#include <list>
#include <sluice/mpi/communicator.hpp>

#include "submit/feature.hpp"

namespace sluice::detail::mpi {

enum class verb : std::uint8_t { send, receive, broadcast, all_reduce, all_gather };

/// What was asked for. MPI works on `data` in place.
struct message_terms {
  site at;
  verb what = verb::send;
  int peer = 0;  ///< Or the root
  region data;
  byte_range given;  ///< The part of the data that this rank provides
  bool is_written = false;
  combiner how{};
};

/// What all messages hold together.
struct staging_account {
  index_t pinned_bytes = 0;
};

/// One send, receive or collective. Once it is submitted, only the progress thread touches it.
class message {
 public:
  using place = std::list<message*>::iterator;

  /// Its task will find the data at `address`.
  message(endpoint& through, const message_terms& asked, core& owner, void* address, bool is_cuda_aware);
  message(const message&) = delete;
  message& operator=(const message&) = delete;
  ~message() = default;

  /// The message must last until it has finished the task.
  void submit(draft& task);

  /// Throws if the task may not run.
  void begin(staging_account& account);
  [[nodiscard]] bool has_begun() const { return run_.has_value(); }

  /// Where MPI is to work, with the given part in place.
  char* lay_out();
  /// Finishes the task with what MPI has left there.
  void finish();
  /// Finishes the task with bytes that came some other way.
  void finish_with(const char* bytes);
  void fail(std::string_view cause) { run().finish(cause); }

  endpoint& port;
  const message_terms terms;
  std::uint64_t number = 0;  ///< Among the sends to its peer, the receives from it, or the collectives
  int notices = 0;           ///< It begins at the second: one comes from its submitter, and one when it is ready
  clock::time_point began;
  place among_begun;

 private:
  static void hand_over(task& ready) noexcept;
  deferred_run& run();
  template <std::invocable Step>
  void blaming_task(const Step& step);

  core& owner_;
  char* address_;
  memory_kind kind_;
  bool needs_staging_;
  task* call_ = nullptr;
  std::optional<deferred_run> run_;
  staging_account* account_ = nullptr;
  memory_block staging_;
  memory_kind staging_kind_ = memory_kind::pinned;
};

}  // namespace sluice::detail::mpi
