#include "features/iterate/tile_plan.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <sluice/detail/iterate/loop_kernel.hpp>
#include <sluice/detail/iterate/tile_pass.hpp>
#include <utility>

namespace sluice::detail {

namespace {

/// Rough costs, in cells of a light stencil that one processor updates in a tile meanwhile. They only put plans in
/// order for timing, and choose until that is done.
struct costs {
  double launch;
  double round;  ///< In place of a launch, for tiles that stay on the chip
  double plain_launch;
  double barrier;      ///< For a stage of a tile, however small
  double plain_cell;   ///< From the cache
  double cached_byte;  ///< While all processors move theirs
  double uncached_byte;
};

constexpr costs on_a_gpu{.launch = 44'000,
                         .round = 35'000,
                         .plain_launch = 11'000,
                         .barrier = 2500,
                         .plain_cell = 3.25,
                         .cached_byte = 0.41,
                         .uncached_byte = 0.66};
constexpr costs on_a_cpu{.launch = 25'000,
                         .round = 25'000,
                         .plain_launch = 10'000,
                         .barrier = 125,
                         .plain_cell = 1,
                         .cached_byte = 0.05,
                         .uncached_byte = 0.4};

/// What a thread can count on in its core's first cache, which it may share with another.
constexpr index_t first_cache_bytes = index_t{24} << 10;
/// Four elements of 4 bytes make the widest load.
constexpr index_t column_multiple = 4;
// These bound a launch even if the function is a thousand times heavier than a light stencil.
constexpr double longest_launch = 2.5e7;
constexpr index_t most_stages_in_a_launch = 512;

double real(index_t number) { return static_cast<double>(number); }

index_t tile_bytes(const tile_problem& problem, const tile_plan& plan) {
  return plan.ring * plan.cells() * problem.cell_bytes + problem.fields * field_alignment + table_bytes(problem, plan);
}

/// CUDA keeps 1 KiB of shared memory for each block.
index_t resident_tiles(const tile_problem& problem, const tile_plan& plan) {
  if (!problem.on_gpu) return 1;
  const index_t fit = (problem.chip_bytes + 1024) / (tile_bytes(problem, plan) + 1024);
  const index_t most = std::min(fit, divide_up(plan.tiles(), problem.processors));
  if (plan.batch != 0) return std::min(most, loop_threads / plan.threads);
  return most >= 4 ? 4 : (most >= 2 ? 2 : 1);
}

/// The cells that a stage covers along a dimension, on average: the core, and half the margin.
double mean_length(const tile_problem& problem, const tile_plan& plan, std::size_t d) {
  return real(std::min(plan.core.at(d) + plan.depth * problem.reach_of_a_step, problem.extents.at(d)));
}

double mean_cells(const tile_problem& problem, const tile_plan& plan) {
  return mean_length(problem, plan, 1) * mean_length(problem, plan, 2);
}

double cells_of(const tile_problem& problem) {
  return real(problem.extents[0]) * real(problem.extents[1]) * real(problem.extents[2]);
}

double cost_of_a_byte(const costs& of, const tile_problem& problem, index_t cell_bytes) {
  return cells_of(problem) * real(cell_bytes) <= 0.7 * real(problem.cache_bytes) ? of.cached_byte : of.uncached_byte;
}

/// For one stage of one tile, or of one of its planes.
struct stage_cost {
  double delay;  ///< Tiles that share a processor spend this at the same time
  double work;
};

stage_cost cost_of_a_stage(const costs& of, const tile_problem& problem, const tile_plan& plan) {
  const double cell = problem.rank == 1 ? 0.6 : 1;
  const double cells = mean_cells(problem, plan);
  if (!problem.on_gpu) {
    // In more dimensions, so small a tile would have short rows, and much margin.
    const bool is_close = problem.rank == 1 && tile_bytes(problem, plan) <= first_cache_bytes;
    return {of.barrier, cells * cell * (is_close ? 0.6 : 1)};
  }
  if (plan.streams_rows()) return {0.7 * of.barrier * real(divide_up(plan.length(1) + plan.batch, plan.batch)), cells};
  if (plan.batch != 0) return {0.7 * of.barrier, 1.6 * real(plan.cells())};
  if (problem.has_other_arrays) return {of.barrier, 2 * cells};
  if (!plan.takes_runs) return {of.barrier / 2, 1.3 * real(plan.cells()) * cell};  // Idle cells take their time too
  if (problem.rank == 1) return {of.barrier, cells * cell};
  // A line takes threads for the whole pitch.
  const double idle = real(plan.core[2] + 2 * plan.margin[2]) / real(plan.core[2] + plan.margin[2]);
  return {1.6 * of.barrier, idle * cells * cell};
}

double cost_of_a_launch(const costs& of, const tile_problem& problem, const tile_plan& plan) {
  const index_t each = divide_up(plan.tiles(), problem.processors);
  const index_t resident = resident_tiles(problem, plan);
  const stage_cost stage = cost_of_a_stage(of, problem, plan);
  const double work = mean_length(problem, plan, 0) * real(plan.depth * problem.stages) *
                      (real(each) * stage.work + real(divide_up(each, resident)) * stage.delay);
  const double byte = real(each) * cost_of_a_byte(of, problem, problem.cell_bytes + problem.changed_bytes);
  const index_t core = plan.core[1] * plan.core[2];
  if (plan.rounds > 1) return of.round + work + real((plan.cells() - core) * problem.changed_bytes) * byte;
  const double moving = byte * (real(plan.core[0] + 2 * plan.margin[0]) * real(plan.cells() * problem.cell_bytes) +
                                real(plan.core[0]) * real(core * problem.changed_bytes));
  // Where layers stream, or tiles come one after another and several fit, some load while others work.
  const double overlap = problem.on_gpu && plan.batch != 0 ? 0.8 : (resident > 1 && each > resident ? 0.6 : 0);
  double frames = 0;
  if (problem.is_periodic()) {
    const double cells = cells_of(problem) - real(plan.tiles()) * real(plan.core[0]) * real(core);
    frames = real(plan.depth * problem.stages + 1) *
             (2 * of.plain_launch + 3 * std::max(cells, 0.0) * of.plain_cell / real(problem.processors));
  }
  return of.launch + frames + work + moving - overlap * std::min(work, moving);
}

double cost_of_a_plain_step(const costs& of, const tile_problem& problem) {
  const double moving = real(problem.cell_bytes) * cost_of_a_byte(of, problem, problem.cell_bytes);
  return real(problem.stages) *
         (of.plain_launch + std::max(moving, of.plain_cell) * cells_of(problem) / real(problem.processors));
}

void choose_threads(const tile_problem& problem, tile_plan& plan) {
  const index_t most = loop_threads / resident_tiles(problem, plan);
  plan.takes_runs = plan.cells() > cells_for_a_thread * most;
  // A run is one long chain of loads and stores, which only many warps hide.
  constexpr index_t cells_in_runs = 16;
  constexpr index_t most_for_runs = 512;
  // A thread takes its cells one after another, but beyond so many threads their own instructions cost more.
  const index_t in_a_thread =
      std::min<index_t>(divide_up(plan.cells(), std::min<index_t>(most, 640)), cells_for_a_thread);
  const index_t wanted = plan.takes_runs
                             ? std::min(plan.cells() / (problem.has_other_arrays ? 4 : cells_in_runs), most_for_runs)
                             : divide_up(plan.cells(), in_a_thread);
  plan.threads = std::clamp<index_t>(round_up(wanted, warp_threads), index_t{4} * warp_threads, most);
}

void choose_stream_threads(const tile_problem& problem, tile_plan& plan) {
  const index_t pencil = rows_in_a_pencil(problem.rank);
  const index_t rows = plan.streams_rows() ? plan.batch : plan.length(1);
  // A plane has fewer rows at each stage, and those beyond the last whole pencil need lines too.
  plan.lines = divide_up(rows, pencil);
  if (problem.rank == 3) plan.lines = std::max(plan.lines, std::min<index_t>(plan.lines + 3, 12));
  const index_t working = round_up(plan.lines * plan.pitch, warp_threads);
  plan.threads = working + std::clamp<index_t>(round_up(working / 4, warp_threads), index_t{2} * warp_threads,
                                               std::max<index_t>(loop_threads - working, index_t{4} * warp_threads));
}

class tile_search {
 public:
  explicit tile_search(const tile_problem& problem) : problem_(problem), of_(problem.on_gpu ? on_a_gpu : on_a_cpu) {}

  void try_depth(index_t depth) {
    if (problem_.rank < 3) try_boxes(depth);
    if (problem_.rank == 3 || (problem_.rank == 2 && problem_.on_gpu && !problem_.has_other_arrays)) try_streams(depth);
  }

  [[nodiscard]] tile_proposals proposals() const {
    constexpr std::size_t most_plans = 5;
    std::vector<const costed*> order;
    order.reserve(best_.size());
    for (const auto& [kind, each] : best_) order.push_back(&each);
    std::ranges::sort(order, {}, &costed::cost);
    // The best of the other kind comes second, as the costs compare kinds least well.
    const auto other = std::ranges::find_if(
        order, [&](const costed* each) { return (each->plan.batch != 0) != (order.front()->plan.batch != 0); });
    if (other != order.end()) std::rotate(order.begin() + 1, other, other + 1);
    order.resize(std::min(order.size(), most_plans));
    tile_proposals made;
    const double plain = cost_of_a_plain_step(of_, problem_);
    for (const costed* each : order) {
      if (each->cost < 2 * plain) made.plans.push_back(each->plan);
    }
    made.look_better = !order.empty() && order.front()->cost < 0.9 * plain;
    return made;
  }

 private:
  struct costed {
    double cost;  ///< Of a step
    tile_plan plan;
  };

  void try_boxes(index_t depth) {
    const auto [planes, rows, columns] = problem_.extents;
    for (index_t width = problem_.rank == 1 ? 32 : 8; width * problem_.cell_bytes < 2 * problem_.chip_bytes;
         width += width / 3) {
      const index_t across = divide_up(columns, width);
      if (problem_.rank == 1) {
        consider(depth, {1, 1, across});
        consider(depth, {1, 1, round_up(across, problem_.processors)});
      }
      for (index_t height = std::max<index_t>(width / 4, 4); problem_.rank == 2 && height <= 2 * width;
           height += height / 3) {
        const index_t down = divide_up(rows, height);
        if (!consider(depth, {1, down, across})) break;
        consider(depth, {1, std::max<index_t>(round_up(down * across, problem_.processors) / across, 1), across});
      }
      if (across == 1) break;
    }
    // One tile for each processor, and not too narrow.
    for (index_t across = 1; problem_.rank == 2 && across <= std::min(problem_.processors, columns / 8); ++across) {
      consider(depth, {1, problem_.processors / across, across});
    }
  }

  /// Streams are cut so that they fill whole waves of processors.
  void try_streams(index_t depth) {
    const auto [planes, rows, columns] = problem_.extents;
    const auto try_waves = [&](index_t down, index_t across, index_t batch) {
      const index_t fewest = divide_up(down * across, problem_.processors);
      for (index_t waves = fewest; waves < fewest + 4; ++waves) {
        const index_t cuts = waves * problem_.processors / (down * across);
        if (!consider(depth, problem_.rank == 3 ? three_lengths{cuts, down, across} : three_lengths{1, cuts, across},
                      batch))
          return false;
      }
      return true;
    };
    const index_t margins = 2 * depth * problem_.reach_of_a_step;
    const index_t widest = problem_.on_gpu && problem_.rank == 3 ? pitch_of_a_plane : loop_threads;
    for (index_t width = 16, tried = 0; width <= widest; width += round_up(width / 16, column_multiple)) {
      const index_t across = divide_up(columns, width);
      if (std::exchange(tried, across) == across || width < margins) continue;
      if (problem_.rank == 2) {
        index_t batch = rows_in_a_pencil(2);
        while (try_waves(1, across, batch)) batch += rows_in_a_pencil(2);
      }
      for (index_t height = 4; problem_.rank == 3 && height < 2 * rows + 4; height += 2 + height / 32 * 2) {
        if (!try_waves(divide_up(rows, height), across, 1)) break;
      }
    }
  }

  /// Says whether such tiles fit.
  bool consider(index_t depth, three_lengths counts, index_t batch = 0) {
    three_lengths core{};
    for (std::size_t d = 0; d < 3; ++d) {
      const index_t seams = problem_.wraps.at(d) ? 2 * depth * problem_.reach_of_a_step : 0;
      core.at(d) = divide_up(std::max<index_t>(problem_.extents.at(d) - seams, 1), counts.at(d));
    }
    const auto plan = tiles_of(problem_, depth, core, batch);
    if (!plan) return false;
    // A heavy function pays for each cell that is worked out twice, unless the processors have threads to spare.
    const double cells = mean_length(problem_, *plan, 0) * mean_cells(problem_, *plan);
    const double repeated = cells / (real(plan->core[0]) * real(plan->core[1] * plan->core[2]));
    if (repeated > 1.5 && cells > (problem_.on_gpu ? 2048 : 0)) return true;
    const double launch = cost_of_a_launch(of_, problem_, *plan);
    if (launch >= longest_launch && depth > 8 && problem_.on_gpu) return true;
    const costed made{launch * real(round_up(divide_up(problem_.steps, depth), 2)) / real(problem_.steps), *plan};
    costed& best = best_.try_emplace({depth, resident_tiles(problem_, *plan), batch != 0}, made).first->second;
    if (made.cost < best.cost) best = made;
    return true;
  }

  const tile_problem& problem_;
  const costs& of_;
  std::map<std::tuple<index_t, index_t, bool>, costed> best_;  // By depth, tiles on a processor, and kind
};

/// Leaves out the frame, which is as wide as the margin.
bool try_placing_cores(const tile_problem& problem, tile_plan& plan) {
  double inside = 1;
  for (std::size_t d = 0; d < 3; ++d) {
    const index_t multiple = d == 2 ? column_multiple : 1;
    const index_t extent = problem.extents.at(d);
    const index_t margin = plan.margin.at(d);
    plan.cores.at(d) = problem.wraps.at(d) ? range(margin, (extent - margin) / multiple * multiple)
                                           : range(0, round_up(extent, multiple));
    if (problem.wraps.at(d) && plan.cores.at(d).last - margin <= 2 * margin) return false;
    inside *= real(problem.wraps.at(d) ? plan.cores.at(d).last - 3 * margin : extent);
  }
  return cells_of(problem) - inside < real(index_t{1} << 31);
}

}  // namespace

index_t table_bytes(const tile_problem& problem, const tile_plan& plan) {
  const index_t sweep_bytes = plan.batch != 0 ? size_of<stream_sweep> : size_of<tile_sweep>;
  return problem.fields * moves_for_a_field * size_of<tile_move> + plan.depth * problem.stages * sweep_bytes;
}

std::optional<tile_plan> tiles_of(const tile_problem& problem, index_t depth, three_lengths core, index_t batch) {
  const index_t margin = depth * problem.reach_of_a_step;
  if (margin > problem.chip_bytes || core[2] > problem.chip_bytes) return std::nullopt;
  tile_plan plan{
      .depth = depth,
      .core = {problem.rank == 3 ? core[0] : 1, problem.rank > 1 ? core[1] : 1, round_up(core[2], column_multiple)},
      .margin = {problem.rank == 3 ? margin : 0, problem.rank > 1 ? margin : 0, round_up(margin, column_multiple)}};
  plan.batch = problem.rank == 3
                   ? 1
                   : (problem.rank == 2 && !problem.has_other_arrays ? round_up(batch, rows_in_a_pencil(2)) : 0);
  plan.pitch = problem.on_gpu && problem.rank == 3 ? pitch_of_a_plane : plan.length(2);
  if (plan.pitch < plan.length(2)) return std::nullopt;
  if (plan.batch != 0) {
    // From the layer that the last stage reads, to those that are being loaded.
    const index_t layers =
        problem.last_reach + depth * problem.lag_of_a_step + (1 + batches_in_flight(problem.rank)) * plan.batch;
    plan.ring = static_cast<index_t>(std::bit_ceil(static_cast<std::uint64_t>(layers)));
    choose_stream_threads(problem, plan);
    if (problem.on_gpu && plan.threads > loop_threads) return std::nullopt;
  }
  if (plan.cells() > problem.chip_bytes / plan.ring || tile_bytes(problem, plan) > problem.chip_bytes ||
      !try_placing_cores(problem, plan) || plan.tiles() >> 31 != 0) {
    return std::nullopt;
  }
  if (plan.batch != 0) return plan;
  choose_threads(problem, plan);
  // Staying on the chip takes a cooperative launch, which is worth it only where rounds are short.
  constexpr index_t most_stages_in_a_round = 64;
  if (problem.has_cooperative_launch && !problem.is_periodic() && plan.tiles() <= problem.processors &&
      depth % problem.period == 0 && problem.steps >= 4 * depth && depth * problem.stages <= most_stages_in_a_round) {
    plan.rounds = most_stages_in_a_launch / (2 * depth * problem.stages) * 2;
  }
  return plan;
}

// Launches come in pairs, so the steps are spread evenly over an even number of them.
tile_proposals propose_tiles(const tile_problem& problem) {
  thread_local std::optional<tile_problem> last_problem;
  thread_local tile_proposals last_proposals;
  if (last_problem == problem) return last_proposals;
  tile_search search(problem);
  index_t tried = 0;
  for (const index_t most : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256}) {
    const index_t depth = divide_up(problem.steps, round_up(divide_up(problem.steps, most), 2));
    if (std::exchange(tried, depth) != depth && (depth == 1 || depth * problem.stages <= most_stages_in_a_launch))
      search.try_depth(depth);
  }
  last_problem = problem;
  return last_proposals = search.proposals();
}

}  // namespace sluice::detail
