// Sluice's own threads.
#pragma once

#include <csignal>
#include <functional>
#include <sluice/config.hpp>
#include <thread>

namespace sluice::detail {

/// While it lasts, this thread takes no signal that is meant for the process, and nor will any that it starts.
class blocked_signals {
 public:
  blocked_signals();
  blocked_signals(const blocked_signals&) = delete;
  blocked_signals& operator=(const blocked_signals&) = delete;
  ~blocked_signals();

 private:
  sigset_t before_{};
};

/// The thread leaves signals to the program, and may use all its cores and the reserve of host memory. `name` has at
/// most 15 characters.
std::thread start_thread(const char* name, std::function<void()> work);

/// How well the calling thread competes for a core. More is better.
int thread_priority();

/// Whether this is such a thread, and has used only a small part of its stack.
bool has_spare_stack();

/// The bytes of stack that any thread has left. On a stack that is not its own, such as a fiber's, that is unknown: 0.
index_t stack_left();

}  // namespace sluice::detail
