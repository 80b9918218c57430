// A copy between two runtimes, as a task in each.
#pragma once

#include <array>
#include <mutex>

#include "engine/core.hpp"
#include "engine/waiting/wait_graph.hpp"

namespace sluice::detail {

/// The half that is ready first waits for the other, and holds no thread. The second goes to a worker, which copies for
/// both.
class bridge : public std::enable_shared_from_this<bridge> {
 public:
  enum class side : std::uint8_t { source, target };

  static const operation op;

  /// Neither has gaps.
  bridge(const site& at, const region& from, const region& to);

  /// Makes a task of `op` that half, with room for one access.
  void attach(task& half, side which);
  /// Both halves are posted within this, so that every runtime sees all bridges in one order, and none waits for a
  /// later one.
  void post(const std::function<void()>& post_both);

  /// Held across `fork`.
  static std::mutex& order_mutex();

 private:
  struct arguments;

  struct half_state {
    region data;
    core* owner = nullptr;
    task* pending = nullptr;
    bool is_ready = false;
    bool was_refused = false;
    bool has_ended = false;
    bool is_cut_off = false;                               // It would wait for a body that waits for it
    std::vector<std::shared_ptr<remote_needs>> needed_by;  // Waits that came before both halves were posted
  };

  half_state& own(side which) { return halves_.at(static_cast<std::size_t>(which)); }
  static side opposite(side which) { return which == side::source ? side::target : side::source; }
  half_state& other(side which) { return own(opposite(which)); }

  bool arrive(side which);
  void run(side which);
  void copy() const;
  void leave(side which) noexcept;
  void end_locked(side which);
  void note_needed(side which, const std::shared_ptr<remote_needs>& by);
  void ask_about_locked(side which, const std::shared_ptr<remote_needs>& by);
  void extend_wait(side which, const std::shared_ptr<remote_needs>& wait, const schedule::task_graph& theirs);

  site at_;
  std::mutex mutex_;
  std::array<half_state, 2> halves_;
  std::string failure_;
  bool is_posted_ = false;
};

}  // namespace sluice::detail
