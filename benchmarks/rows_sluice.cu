// Sluice's side of the benchmarks over 2^27 floats, and the list of them all.
#include <cmath>
#include <random>
#include <sluice/algorithm.hpp>
#include <sluice/team.hpp>

#include "rows.cuh"

namespace bench {
namespace {

using floats = sluice::buffer<float>;

void logsumexp(benchmark::State& state, const sluice::segments& cuts, const std::vector<index_t>& offsets) {
  const floats out(cuts.size());
  time_calls(state, [&] { sluice::segmented_logsumexp(big_input::get().data, cuts, out); }, [&] { out.wait(); });
  check_rows(out.to_vector(), offsets);
}

void with_teams(benchmark::State& state, int width) {
  const auto x = big_input::get().data.reshape(all_items / width, width);
  const floats out(x.extent(0));
  const auto row = [] SLUICE_FN(const sluice::team& team, index_t k, view<const float, 2> v, view<float> result) {
    const float top = team.reduce(v.extent(1), -INFINITY, sluice::maximum{}, [&](index_t i) { return v(k, i); });
    const float sum = team.reduce(v.extent(1), 0.0F, sluice::plus{}, [&](index_t i) { return expf(v(k, i) - top); });
    team.once([&] { result[k] = top + logf(sum); });
  };
  time_calls(state, [&] { sluice::for_each_team(x.extent(0), width, row, x, out); }, [&] { out.wait(); });
  check_rows(out.to_vector(), uniform_offsets(width));
}

// Pareto lengths of index 1.5 and mean 100, and in their middle a giant with a quarter of the items.
std::vector<index_t> skewed_offsets() {
  constexpr index_t giant = all_items / 4;
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): every run has the same data
  std::uniform_real_distribution<double> uniform(1e-9, 1);
  std::vector<index_t> lengths;
  for (index_t left = all_items - giant; left > 0; left -= lengths.back()) {
    lengths.push_back(std::min(left, static_cast<index_t>(34 * std::pow(uniform(random), -1 / 1.5))));
  }
  lengths.insert(lengths.begin() + (std::ssize(lengths) + 1) / 2, giant);
  std::vector<index_t> offsets{0};
  for (const index_t each : lengths) offsets.push_back(offsets.back() + each);
  return offsets;
}

__global__ void sleep_for_20_ms() {
  for (int nap = 0; nap < 200; ++nap) __nanosleep(100'000);
}

/// Also measures how long a call holds its caller, with work queued on its input.
void time_algorithm(benchmark::State& state, const std::function<void()>& prepare, const std::function<void()>& call) {
  const auto wait = [] { sluice::default_runtime().wait(); };
  time_calls(state, [&] { prepare(), call(); }, wait);
  std::array<double, 7> held{};
  for (double& each : held) {
    sluice::launch({1, 1}, sleep_for_20_ms, sluice::also(big_input::get().data));
    prepare();
    each = seconds_for(call);
    wait();
  }
  std::sort(held.begin(), held.end());
  state.counters["caller_us"] = held[held.size() / 2] * 1e6;
}

void reduce(benchmark::State& state) {
  const sluice::scalar<float> total;
  time_algorithm(state, [] {}, [&] { sluice::sum(big_input::get().data, total); });
  check_total(total.get());
}

void scan(benchmark::State& state) {
  const floats out(all_items);
  time_algorithm(state, [] {}, [&] { sluice::inclusive_scan(big_input::get().data, out); });
  check_total(out.slice(all_items - 1, 1).to_vector()[0]);
}

// Both variants first copy the unsorted keys into place.
void sort(benchmark::State& state) {
  const floats keys(all_items);
  time_algorithm(state, [&] { sluice::copy(big_input::get().data, keys); }, [&] { sluice::sort(keys); });
  check_sorted(keys.to_vector());
}

void copy_if(benchmark::State& state) {
  const sluice::counted<float> out{floats(all_items), sluice::scalar<index_t>()};
  time_algorithm(state, [] {}, [&] { sluice::copy_if(big_input::get().data, is_kept{}, out); });
  check_kept(out.to_vector());
}

const registrar rows([] {
  using benchmark::State;
  for (const int width : {1 << 24, 1 << 21, 1 << 18, 1 << 12, 128, 8}) {
    const std::string size = std::to_string(width);
    add_on_gpu("logsumexp/" + size + "/sluice", [=](State& state) {
      logsumexp(state, sluice::segments::uniform(all_items / width, width), uniform_offsets(width));
    });
    add_on_gpu("logsumexp/" + size + "/flat_sum", flat_sum);
    add_on_gpu("logsumexp/" + size + "/cub_segmented",
               [=](State& state) { cub_segmented(state, uniform_offsets(width)); });
    add_on_gpu("team/" + size + "/sluice", [=](State& state) { with_teams(state, width); });
    add_on_gpu("team/" + size + "/flat_sum", flat_sum);
    // With more rows, the launches overflow the device's queue.
    if (width >= 1 << 18)
      add_on_gpu("team/" + size + "/dynamic_parallelism", [=](State& state) { dynamic_parallelism(state, width); });
  }
  add_on_gpu("ragged/skewed/sluice", [](State& state) {
    const std::vector<index_t> offsets = skewed_offsets();
    logsumexp(state, sluice::segments::from_offsets(sluice::buffer<index_t>(offsets)), offsets);
    state.counters["segments"] = static_cast<double>(offsets.size() - 1);
  });
  add_on_gpu("ragged/skewed/flat_sum", flat_sum);
  add_on_gpu("ragged/skewed/cub_segmented", [](State& state) { cub_segmented(state, skewed_offsets()); });
  for (const auto& [name, ours, theirs] :
       {std::tuple{"reduce", &reduce, &flat_sum}, std::tuple{"scan", &scan, &cub_scan},
        std::tuple{"sort", &sort, &cub_sort}, std::tuple{"copy_if", &copy_if, &cub_copy_if}}) {
    add_on_gpu(std::string("algorithm/") + name + "/sluice", ours);
    add_on_gpu(std::string("algorithm/") + name + "/cub", theirs);
  }
});

}  // namespace
}  // namespace bench
