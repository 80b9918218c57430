// One process drives every GPU and the CPU. Each has some rows of a plate, and the halos are copied between runtimes.
#include <algorithm>
#include <cstdio>
#include <sluice/sluice.hpp>
#include <vector>

using sluice::index_t, sluice::view;

namespace {

constexpr index_t plate_rows = 240;
constexpr index_t plate_cols = 101;
constexpr int plate_steps = 400;

struct relax_cell {
  SLUICE_FN void operator()(index_t i, index_t j, view<const float, 2> u, view<float, 2> v) const {
    v(i, j) = 0.25F * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1));
  }
};

/// Its own rows lie between two more: halos, or the plate's cold edges. The left edge is hot.
struct strip {
  strip(sluice::device on, index_t own_rows) : rt({.device = on}), rows(own_rows) {
    for (const auto& each : {now, next}) sluice::fill(each.block({0, rows + 2}, {0, 1}), 100);
  }

  sluice::runtime rt;
  index_t rows;
  sluice::buffer<float, 2> now{rt, {rows + 2, plate_cols}};
  sluice::buffer<float, 2> next{rt, {rows + 2, plate_cols}};
};

std::vector<float> plate_on(const std::vector<sluice::device>& devices) {
  const auto count = static_cast<index_t>(devices.size());
  std::vector<strip> strips;
  strips.reserve(devices.size());
  for (const sluice::device each : devices) strips.emplace_back(each, (plate_rows + std::ssize(strips)) / count);

  for (int step = 0; step < plate_steps; ++step) {  // No call in here waits
    for (strip& each : strips) {
      sluice::for_each({sluice::range(1, each.rows + 1), sluice::range(1, plate_cols - 1)}, relax_cell{}, each.now,
                       each.next);
      std::swap(each.now, each.next);
    }
    for (std::size_t k = 1; k < strips.size(); ++k) {
      const strip& above = strips[k - 1];
      const strip& below = strips[k];
      sluice::copy(above.now.slice(above.rows, 1), below.now.slice(0, 1));
      sluice::copy(below.now.slice(1, 1), above.now.slice(above.rows + 1, 1));
    }
  }
  std::vector<float> plate;
  for (const strip& each : strips)
    std::ranges::copy(each.now.slice(1, each.rows).to_vector(), std::back_inserter(plate));
  return plate;
}

}  // namespace

int main() try {
  // Without a GPU, two runtimes share the CPU.
  const int gpus = sluice::device::cuda_count();
  std::vector<sluice::device> devices(gpus == 0 ? 2 : 1, sluice::device::cpu);
  for (int k = 0; k < gpus; ++k) devices.push_back(sluice::device::cuda(k));
  const bool is_same = plate_on(devices) == plate_on({sluice::device::cpu});
  std::printf("%zu runtimes, %d of them on a GPU, give %s plate as one\n", devices.size(), gpus,
              is_same ? "the same" : "another");
  return is_same ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
