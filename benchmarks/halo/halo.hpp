// A five-point stencil whose rows are split over MPI ranks on a ring.
#pragma once

#include <memory>
#include <sluice/view.hpp>
#include <vector>

namespace bench::halo {

using sluice::index_t;

/// A halo is one row of 1 MiB.
inline constexpr index_t columns = index_t{1} << 18;

struct smooth {
  /// `u` begins a row above `v`.
  SLUICE_FN void operator()(index_t i, index_t j, sluice::view<const float, 2> u, sluice::view<float, 2> v) const {
    v(i, j) = mean(u(i + 1, j), u(i, j), u(i + 2, j), u(i + 1, j - 1), u(i + 1, j + 1));
  }

  SLUICE_FN static float mean(float centre, float north, float south, float west, float east) {
    return (centre + north + south + west + east) * 0.2f;
  }
};

/// What a step consists of.
struct step_parts {
  bool exchanges = true;
  bool computes = true;
};

/// One rank's field: its rows between two halos.
class variant {
 public:
  variant() = default;
  variant(const variant&) = delete;
  variant& operator=(const variant&) = delete;
  virtual ~variant() = default;

  /// Returns when the steps have ended.
  virtual void run(int steps, step_parts parts) = 0;
  [[nodiscard]] virtual std::vector<float> field() const = 0;
};

std::unique_ptr<variant> make_overlap(const std::vector<float>& start);
/// By hand: synchronise, `MPI_Sendrecv`, launch.
std::unique_ptr<variant> make_blocking_on_cpu(const std::vector<float>& start);
std::unique_ptr<variant> make_blocking_on_gpu(const std::vector<float>& start);

/// Sends the first and last own row to the neighbours, and takes theirs.
void exchange_by_hand(const float* first, const float* last, float* above, float* below);

}  // namespace bench::halo
