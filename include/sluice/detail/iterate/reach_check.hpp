// Catches a stage that goes further than its declared reach.
#pragma once

#include <sluice/atomic.hpp>
#include <sluice/detail/iterate/facts.hpp>

namespace sluice::detail {

struct reach_fault {
  enum class kind : std::uint8_t { too_far, wrote_neighbour, took_pointer };

  index_t stage;  ///< From 1; 0 while there is no fault
  index_t at[3];
  index_t touched[3];
  kind what;
};

/// What one call of a stage's function may touch.
class reach_window {
 public:
  SLUICE_FN reach_window(const index_t (&at)[3], const reach_facts& reach, index_t stage, reach_fault* fault)
      : at_{at[0], at[1], at[2]}, reach_(reach), stage_(stage), fault_(fault) {}

  [[nodiscard]] SLUICE_FN bool admits(const index_t (&touched)[3], const index_t* extents) const {
    for (int d = 0; d < 3; ++d) {
      const index_t distance = distance_to(touched, d);
      if ((reach_.wraps[d] ? least(distance, extents[d] - distance) : distance) <= reach_.distance) continue;
      report(touched, reach_fault::kind::too_far);
      return false;
    }
    return true;
  }

  SLUICE_FN void note_pointer() const {
    if (reach_.is_local) report(at_, reach_fault::kind::took_pointer);
  }

  /// A view cannot tell a read from a write, so the first few writable neighbours are looked at again afterwards.
  SLUICE_FN void watch(const index_t (&touched)[3], const void* cell, int bytes) {
    if (watched_count_ == most_watched ||
        (distance_to(touched, 0) | distance_to(touched, 1) | distance_to(touched, 2)) == 0)
      return;
    watched_[watched_count_++] = {{touched[0], touched[1], touched[2]}, cell, bytes, digest(cell, bytes)};
  }

  SLUICE_FN void check_watched() const {
    for (int k = 0; k < watched_count_; ++k) {
      if (digest(watched_[k].cell, watched_[k].bytes) != watched_[k].before)
        report(watched_[k].touched, reach_fault::kind::wrote_neighbour);
    }
  }

 private:
  static constexpr int most_watched = 16;

  struct neighbour {
    index_t touched[3];
    const void* cell;
    int bytes;
    std::uint64_t before;
  };

  [[nodiscard]] SLUICE_FN index_t distance_to(const index_t (&touched)[3], int d) const {
    return greatest(touched[d] - at_[d], at_[d] - touched[d]);
  }

  SLUICE_FN static std::uint64_t digest(const void* cell, int bytes) {
    std::uint64_t sum = 0;
    for (int k = 0; k < bytes; ++k) sum = sum * 257 + static_cast<const unsigned char*>(cell)[k];
    return sum;
  }

  SLUICE_FN void report(const index_t (&touched)[3], reach_fault::kind what) const {
    if (compare_exchange(&fault_->stage, index_t{0}, stage_) != 0) return;
    fault_->what = what;
    for (int d = 0; d < 3; ++d) {
      fault_->at[d] = at_[d];
      fault_->touched[d] = touched[d];
    }
  }

  index_t at_[3];  // NOLINT(modernize-use-default-member-init): it is the caller's
  reach_facts reach_;
  index_t stage_;
  reach_fault* fault_;
  neighbour watched_[most_watched];
  int watched_count_ = 0;
};

}  // namespace sluice::detail
