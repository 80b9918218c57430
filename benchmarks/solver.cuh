// What the variants of conjugate gradients share.
#pragma once

#include "workspace.cuh"

namespace bench::solver {

inline constexpr int iterations = 96;

/// Conductances of a cell's faces.
struct faces {
  double west, east, north, south;
};

SLUICE_FN inline double matrix_row(faces k, double middle, double west, double east, double north, double south) {
  return (1 + k.west + k.east + k.north + k.south) * middle - k.west * west - k.east * east - k.north * north -
         k.south * south;
}

/// The arrays have a border of one cell, which is 0 in all but the conductances.
struct linear_system {
  int n;
  const double* kx;
  const double* ky;

  [[nodiscard]] SLUICE_FN int place_of(int cell) const { return cell + 2 * (cell / n) + n + 3; }

  [[nodiscard]] SLUICE_FN double times(const double* x, int at) const {
    const int pitch = n + 2;
    return matrix_row({kx[at], kx[at + 1], ky[at], ky[at + pitch]}, x[at], x[at - 1], x[at + 1], x[at - pitch],
                      x[at + pitch]);
  }
};

inline constexpr int warp = 32;

template <int Lanes>
__device__ double sum_of_lanes(double x) {
  for (int distance = Lanes / 2; distance > 0; distance /= 2) x += __shfl_xor_sync(~0U, x, distance);
  return x;
}

/// As one cooperative kernel that keeps u, r and w in shared memory.
class resident_solver {
 public:
  static bool fits(int n);
  explicit resident_solver(int n);

  void queue(cudaStream_t queue, linear_system a, double* u, double* r, double* p, double rr) const;

 private:
  int blocks_;
  int share_;
  device_array<double> partial_sums_;
  device_array<unsigned> arrivals_ = make_device_array<unsigned>(1);
};

struct solver_data {
  sluice::buffer<const double, 2> kx, ky;
  sluice::buffer<double, 2> u, w, r, p;
  sluice::scalar<double> rr, sum, alpha, beta;
  sluice::scalar<bool> done;
};

/// As one `iterate`. Returns the iterations taken.
sluice::scalar<index_t> iterate_solver(const solver_data& x);

}  // namespace bench::solver
