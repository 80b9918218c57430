#pragma once

#include <algorithm>
#include <array>

#include "schedule/types.hpp"

namespace sluice::detail::schedule {

/// Chooses between replay and plain launches by timing real runs of each, in turn. The winner is tried again after ever
/// longer spells, since sizes and the machine's load change.
class trial {
 public:
  enum class way : std::uint8_t { replay, plain };

  /// Medians of so many shrug off the run that builds the graph, and one more mishap.
  static constexpr std::size_t samples = 5;
  static constexpr int first_spell = 256;
  static constexpr int longest_spell = 16'384;

  /// The way for the next run.
  [[nodiscard]] way next() const {
    if (!wants_time()) return winner_;
    return of(way::replay).count <= of(way::plain).count ? way::replay : way::plain;
  }
  [[nodiscard]] bool wants_time() const { return untimed_runs_ == 0; }

  /// One of these follows each run. A time that is no longer wanted is ignored.
  void count_untimed() { --untimed_runs_; }
  void observe(way taken, duration time) {
    series& times = series_[static_cast<std::size_t>(taken)];
    if (!wants_time() || times.count == samples) return;
    times.values[times.count++] = time;
    if (of(way::replay).count < samples || of(way::plain).count < samples) return;

    const way best = of(way::replay).median() < of(way::plain).median() ? way::replay : way::plain;
    spell_ = best == winner_ ? std::clamp(4 * spell_, first_spell, longest_spell) : first_spell;
    winner_ = best;
    untimed_runs_ = spell_;
    series_ = {};
  }

 private:
  struct series {
    std::array<duration, samples> values;
    std::size_t count;

    [[nodiscard]] duration median() const {
      std::array sorted = values;
      std::ranges::sort(sorted);
      return sorted[samples / 2];
    }
  };

  [[nodiscard]] const series& of(way taken) const { return series_[static_cast<std::size_t>(taken)]; }

  std::array<series, 2> series_{};
  way winner_ = way::replay;
  int spell_ = 0;
  int untimed_runs_ = 0;
};

}  // namespace sluice::detail::schedule
