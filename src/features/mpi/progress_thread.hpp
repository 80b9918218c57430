#pragma once

#include <condition_variable>

#include "features/mpi/endpoint.hpp"
#include "process/lifetime.hpp"

namespace sluice::detail::mpi {

/// The one thread that calls MPI for a process's communicators, from the first of them until
/// `MPI_Finalize`. Whatever goes wrong on it ends the job.
class progress_thread {
 public:
  /// It is never destroyed.
  static progress_thread& instance();

  /// All of `ranks` call this together. The endpoint closes with the last copy of the pointer.
  std::shared_ptr<endpoint> open(const site& at, MPI_Comm ranks, bool is_cuda_aware);

  /// Posts the task, and gives its message the next place in the order of matching.
  void submit(draft& task, std::unique_ptr<message> next);
  void note_ready(message& ready) noexcept;

  /// Waits for the messages, and ends the thread if there is one.
  void finalise();

 private:
  enum class phase : std::uint8_t { open, exiting, finalising };

  struct notice {
    enum class kind : std::uint8_t { opened, submitted, ready, closed, unwound, exiting, finalising };

    kind what;
    message* of = nullptr;
    std::shared_ptr<endpoint> port = nullptr;
  };

  progress_thread() = default;

  // For other threads.
  void start();
  void post(notice news) noexcept;
  void close(std::shared_ptr<endpoint> port) noexcept;
  /// Closes every endpoint, and waits for what that phase needs.
  void wind_up(phase next);

  // For the thread itself.
  void serve();
  bool read_notices();
  void follow(notice& news);
  bool poll(clock::time_point now);
  void check_timeouts(clock::time_point now);
  [[nodiscard]] bool is_wound_up() const;
  [[nodiscard]] bool has_work() const;
  void rest(clock::duration idle_for, bool may_spin);

  const unsigned forks_ = fork_count();

  // Held across a submission, so that tasks are ordered as their messages are.
  std::mutex order_mutex_;
  phase asked_ = phase::open;
  bool has_started_ = false;

  std::mutex posted_mutex_;
  std::condition_variable has_posted_;
  std::condition_variable has_wound_up_;
  std::vector<notice> posted_;
  std::atomic<bool> may_have_posted_ = false;
  phase reached_ = phase::open;

  phase phase_ = phase::open;
  clock::time_point phase_began_;
  clock::time_point last_calm_;  // When no exception was waiting for a message
  std::vector<notice> notices_;
  traffic traffic_;
  std::vector<std::shared_ptr<endpoint>> ports_;
};

}  // namespace sluice::detail::mpi
