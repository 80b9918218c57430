#include "features/iterate/tile_plan.hpp"

#include <algorithm>
#include <sluice/detail/iterate/program.hpp>
#include <utility>

namespace sluice::detail {

namespace {

/// Times in microseconds, for a light stencil.
struct machine {
  double launch;
  double round;  ///< In place of a launch, for tiles that stay on the chip
  double plain_launch;
  double barrier;     ///< For a stage of a tile, however small
  double cell;        ///< For a stage of a tile, on one processor
  double plain_cell;  ///< The same from the cache
  double cache_bytes;
  double cached_byte;  ///< For all processors together
  double uncached_byte;
};

constexpr machine h100{.launch = 3.5,
                       .round = 2.8,
                       .plain_launch = 0.9,
                       .barrier = 0.2,
                       .cell = 8e-5,
                       .plain_cell = 2.6e-4,
                       .cache_bytes = 36e6,
                       .cached_byte = 2.5e-7,
                       .uncached_byte = 4e-7};
constexpr machine usual_cpu{.launch = 10,
                            .round = 10,
                            .plain_launch = 4,
                            .barrier = 0.05,
                            .cell = 4e-4,
                            .plain_cell = 4e-4,
                            .cache_bytes = 4e6,
                            .cached_byte = 1e-5,
                            .uncached_byte = 5e-5};

/// Four elements of 4 bytes make the widest load.
constexpr index_t column_multiple = 4;
constexpr index_t threads_on_a_processor = 1024;
// These bound a launch even if the function is a thousand times heavier than a light stencil.
constexpr double longest_launch = 2000;
constexpr index_t most_stages_in_a_launch = 512;

double real(index_t number) { return static_cast<double>(number); }

index_t tile_count(const tile_problem& problem, const tile_plan& plan) {
  return divide_up(problem.extents[0], plan.core[0]) * divide_up(problem.extents[1], plan.core[1]);
}

index_t tile_bytes(const tile_problem& problem, const tile_plan& plan) {
  return plan.cells() * problem.cell_bytes + problem.fields * field_alignment + table_bytes(problem, plan);
}

/// CUDA keeps 1 KiB of shared memory for each block.
index_t resident_tiles(const tile_problem& problem, const tile_plan& plan) {
  if (!problem.on_gpu) return 1;
  const index_t fit = (problem.chip_bytes + 1024) / (tile_bytes(problem, plan) + 1024);
  const index_t most = std::min(fit, divide_up(tile_count(problem, plan), problem.processors));
  return most >= 4 ? 4 : (most >= 2 ? 2 : 1);
}

/// The cells that a stage covers, on average: the core, and half the margin.
double mean_cells(const tile_problem& problem, const tile_plan& plan) {
  const index_t margin = plan.depth * problem.reach_of_a_step;
  return real(std::min(plan.core[0] + margin, problem.extents[0])) *
         real(std::min(plan.core[1] + margin, problem.extents[1]));
}

double time_for_a_byte(const machine& on, const tile_problem& problem, index_t copies) {
  const double bytes = real(problem.extents[0] * problem.extents[1]) * real(copies * problem.cell_bytes);
  return bytes <= on.cache_bytes ? on.cached_byte : on.uncached_byte;
}

/// For one stage of one tile.
struct stage_time {
  double delay;  ///< Tiles that share a processor spend this at the same time
  double work;
};

stage_time time_for_a_stage(const machine& on, const tile_problem& problem, const tile_plan& plan) {
  const double cell = on.cell * (problem.rank == 1 ? 0.6 : 1);
  const double cells = mean_cells(problem, plan);
  if (!problem.on_gpu) return {on.barrier, cells * cell};
  if (problem.has_other_arrays) return {on.barrier, 2 * cells * on.cell};
  if (!plan.takes_runs) return {on.barrier / 2, 1.3 * real(plan.cells()) * cell};  // Idle cells take their time too
  if (problem.rank == 1) return {on.barrier, cells * cell};
  // A line takes threads for the whole pitch.
  const double idle = real(plan.core[1] + 2 * plan.margin[1]) / real(plan.core[1] + plan.margin[1]);
  return {1.6 * on.barrier, idle * cells * cell};
}

double launch_time(const machine& on, const tile_problem& problem, const tile_plan& plan) {
  const index_t each = divide_up(tile_count(problem, plan), problem.processors);
  const index_t resident = resident_tiles(problem, plan);
  const stage_time stage = time_for_a_stage(on, problem, plan);
  const double work =
      real(plan.depth * problem.stages) * (real(each) * stage.work + real(divide_up(each, resident)) * stage.delay);
  const double cell_move = real(each * problem.processors * problem.cell_bytes) * time_for_a_byte(on, problem, 2);
  const index_t core = plan.core[0] * plan.core[1];
  if (plan.rounds > 1) return on.round + work + real(plan.cells() - core) * cell_move;
  const double moving = real(plan.cells() + core) * cell_move;
  // Where tiles come one after another and several fit, one loads while another works.
  const double overlap = resident > 1 && each > resident ? 0.6 : 0;
  return on.launch + work + moving - overlap * std::min(work, moving);
}

double plain_step_time(const machine& on, const tile_problem& problem) {
  const double cells = real(problem.extents[0] * problem.extents[1]);
  const double moving = cells * real(problem.cell_bytes) * time_for_a_byte(on, problem, 1);
  return real(problem.stages) * (on.plain_launch + std::max(moving, cells * on.plain_cell / real(problem.processors)));
}

void choose_threads(const tile_problem& problem, tile_plan& plan) {
  constexpr index_t warp = 32;
  const index_t most = threads_on_a_processor / resident_tiles(problem, plan);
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
  plan.threads = std::clamp(round_up(wanted, warp), 4 * warp, most);
}

class tile_search {
 public:
  explicit tile_search(const tile_problem& problem)
      : problem_(problem), on_(problem.on_gpu ? h100 : usual_cpu), best_time_(0.9 * plain_step_time(on_, problem)) {}

  void try_depth(index_t depth) {
    const auto [rows, columns] = problem_.extents;
    for (index_t width = problem_.rank == 1 ? 32 : 8; width * problem_.cell_bytes < 2 * problem_.chip_bytes;
         width += width / 3) {
      const index_t across = divide_up(columns, width);
      if (problem_.rank == 1) {
        consider(depth, 1, across);
        consider(depth, 1, round_up(across, problem_.processors));
      }
      for (index_t height = std::max<index_t>(width / 4, 4); problem_.rank == 2 && height <= 2 * width;
           height += height / 3) {
        const index_t down = divide_up(rows, height);
        if (!consider(depth, down, across)) break;
        consider(depth, std::max<index_t>(round_up(down * across, problem_.processors) / across, 1), across);
      }
      if (across == 1) break;
    }
    // One tile for each processor, and not too narrow.
    for (index_t across = 1; problem_.rank == 2 && across <= std::min(problem_.processors, columns / 8); ++across) {
      consider(depth, problem_.processors / across, across);
    }
  }

  std::optional<tile_plan> best;

 private:
  /// Says whether such tiles fit.
  bool consider(index_t depth, index_t down, index_t across) {
    const auto plan =
        tiles_of(problem_, depth, {divide_up(problem_.extents[0], down), divide_up(problem_.extents[1], across)});
    if (!plan) return false;
    // A heavy function pays for each cell that is worked out twice, unless the processors have threads to spare.
    const double repeated = mean_cells(problem_, *plan) / real(plan->core[0] * plan->core[1]);
    if (repeated > 1.5 && mean_cells(problem_, *plan) > (problem_.on_gpu ? 2048 : 0)) return true;
    const double launch = launch_time(on_, problem_, *plan);
    const double time = launch * real(round_up(divide_up(problem_.steps, depth), 2)) / real(problem_.steps);
    if (time < best_time_ && (launch < longest_launch || depth <= 8 || !problem_.on_gpu)) {
      best_time_ = time;
      best = plan;
    }
    return true;
  }

  const tile_problem& problem_;
  const machine& on_;
  double best_time_;
};

}  // namespace

index_t table_bytes(const tile_problem& problem, const tile_plan& plan) {
  return problem.fields * moves_for_a_field * size_of<tile_move> + plan.depth * problem.stages * size_of<tile_sweep>;
}

std::optional<tile_plan> tiles_of(const tile_problem& problem, index_t depth, std::array<index_t, 2> core) {
  const index_t margin = depth * problem.reach_of_a_step;
  if (margin > problem.chip_bytes || std::max(core[0], core[1]) > problem.chip_bytes) return std::nullopt;
  tile_plan plan{.depth = depth,
                 .core = {problem.rank == 1 ? 1 : core[0], round_up(core[1], column_multiple)},
                 .margin = {problem.rank == 1 ? 0 : margin, round_up(margin, column_multiple)}};
  if (plan.cells() > problem.chip_bytes || tile_bytes(problem, plan) > problem.chip_bytes ||
      tile_count(problem, plan) >> 31 != 0)
    return std::nullopt;
  choose_threads(problem, plan);
  // Staying on the chip takes a cooperative launch, which is worth it only where rounds are short.
  constexpr index_t most_stages_in_a_round = 64;
  if (problem.on_gpu && tile_count(problem, plan) <= problem.processors && depth % problem.period == 0 &&
      problem.steps >= 4 * depth && depth * problem.stages <= most_stages_in_a_round) {
    plan.rounds = most_stages_in_a_launch / (2 * depth * problem.stages) * 2;
  }
  return plan;
}

// Launches come in pairs, so the steps are spread evenly over an even number of them.
std::optional<tile_plan> best_tiles(const tile_problem& problem) {
  thread_local std::optional<tile_problem> last_problem;
  thread_local std::optional<tile_plan> last_plan;
  if (last_problem == problem) return last_plan;
  tile_search search(problem);
  index_t tried = 0;
  for (const index_t most : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256}) {
    const index_t depth = divide_up(problem.steps, round_up(divide_up(problem.steps, most), 2));
    if (std::exchange(tried, depth) != depth && (depth == 1 || depth * problem.stages <= most_stages_in_a_launch))
      search.try_depth(depth);
  }
  last_problem = problem;
  return last_plan = search.best;
}

}  // namespace sluice::detail
