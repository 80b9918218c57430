// Finds a loop's fields, and submits launches that take them through tiles.
#include "features/iterate/tile_plan.hpp"
#include "features/iterate/ways.hpp"
#include "submit/feature.hpp"

namespace sluice::detail {

namespace {

struct field {
  region data;
  array_facts array;
};

bool is_changed(const loop_program& program, const region& data) {
  return std::ranges::any_of(
      program.uses, [&](const use& each) { return each.mode != access_mode::read && overlap(each.data, data); });
}

class field_list {
 public:
  /// Empty unless all that the loop changes is whole arrays, which every stage sees in the same way.
  field_list(const loop_program& program, const swaps& moves) {
    const std::vector<char> is_field = find_fields(program);
    for (std::size_t k = 0; k < program.uses.size(); ++k) {
      const region& data = program.uses[k].data;
      if (is_field[k] == 0 || find(data) != nullptr) continue;
      all.push_back({.data = data, .array = program.arrays[k]});
    }
    if (all.size() > most_fields || !holds_all_changes(program, moves)) all.clear();
  }

  [[nodiscard]] const field* find(const region& data) const {
    const auto found = std::ranges::find_if(all, [&](const field& each) { return is_same(each.data, data); });
    return found != all.end() ? &*found : nullptr;
  }

  std::vector<field> all;

 private:
  [[nodiscard]] bool holds_all_changes(const loop_program& program, const swaps& moves) const {
    for (index_t phase = 0; phase < moves.period(); ++phase) {
      for (std::size_t k = 0; k < program.uses.size(); ++k) {
        const region& data = moves.uses_at(phase)[k].data;
        const field* own = find(data);
        if (is_changed(program, data) && (own == nullptr || own->array != program.arrays[k])) return false;
      }
    }
    const auto is_apart = [this](const field& a) {
      return std::ranges::none_of(all, [&](const field& b) { return &a != &b && overlap(a.data, b.data); });
    };
    return std::ranges::all_of(all, is_apart) &&
           std::ranges::all_of(moves.swapped(), [this](const region& each) { return find(each) != nullptr; });
  }
};

std::optional<tile_problem> problem_of(const loop_run& run, const field_list& fields) {
  const backend_traits& device = traits_of(*run.program.owner);
  tile_problem problem{};
  problem.extents = {1, 1};
  for (const stage_facts& each : run.program.stages) {
    if (each.reach > device.chip_bytes) return std::nullopt;
    problem.rank = std::max(problem.rank, each.rank);
    problem.reach_of_a_step += each.reach;
  }
  for (const field& each : fields.all) {
    problem.extents[0] = std::max(problem.extents[0], problem.rank == 2 ? each.array.extents[0] : 1);
    problem.extents[1] = std::max(problem.extents[1], each.array.extents[problem.rank - 1]);
    problem.cell_bytes += each.array.element_bytes;
  }
  for (std::size_t k = 0; k < run.program.uses.size(); ++k) {
    if (run.program.arrays[k].element_bytes != 0 && fields.find(run.program.uses[k].data) == nullptr)
      problem.has_other_arrays = true;
  }
  problem.fields = std::ssize(fields.all);
  problem.stages = std::ranges::count_if(run.program.stages, [](const stage_facts& each) { return each.rank != 0; });
  problem.steps = std::min(run.steps, index_t{1} << 20);
  problem.period = run.moves.period();
  problem.on_gpu = device.device.is_cuda();
  problem.processors = device.processors;
  problem.chip_bytes = device.chip_bytes;
  if (fields.all.empty() || problem.stages == 0 || std::max(problem.extents[0], problem.extents[1]) > index_t{1} << 30)
    return std::nullopt;
  return problem;
}

/// A launch reads its neighbours' cores while they are being written, so it writes to other memory:
/// even launches to a copy of each field, and odd ones back.
class tiled_run {
 public:
  tiled_run(const loop_run& run, const field_list& fields, const tile_problem& problem, const tile_plan& plan)
      : run_(run), fields_(fields) {
    for (std::size_t d = 0; d < 2; ++d) {
      pass_.core[d] = static_cast<int>(plan.core.at(d));
      pass_.margin[d] = static_cast<int>(plan.margin.at(d));
    }
    pass_.across = static_cast<int>(divide_up(problem.extents[1], plan.core[1]));
    pass_.reach_of_a_step = static_cast<int>(problem.reach_of_a_step);
    pass_.takes_runs = plan.takes_runs;
    pass_.period = static_cast<int>(run.moves.period());
    for (const field& each : fields.all) {
      tile_field& made = pass_.fields[pass_.field_count++];
      made.offset = pass_.bytes;
      made.element_bytes = static_cast<int>(each.array.element_bytes);
      made.extents[0] = static_cast<int>(problem.rank == 2 ? each.array.extents[0] : 1);
      made.extents[1] = static_cast<int>(each.array.extents[problem.rank - 1]);
      pass_.bytes += static_cast<int>(round_up(plan.cells() * made.element_bytes, field_alignment));
      copies_.emplace_back(run.program.at, *run.program.owner, each.data.bytes, 1);
    }
    shape_.grid[0] = static_cast<unsigned>(divide_up(problem.extents[0], plan.core[0]) * pass_.across);
    shape_.block[0] = static_cast<unsigned>(plan.threads);
    shape_.shared_bytes = static_cast<unsigned>(pass_.bytes + table_bytes(problem, plan));
    for (index_t phase = 0; phase < run.moves.period(); ++phase) {
      for (std::size_t k = 0; k < run.program.uses.size(); ++k) {
        const field* own = fields.find(run.moves.uses_at(phase)[k].data);
        offsets_.push_back(own != nullptr && own->array == run.program.arrays[k] ? pass_.fields[number_of(own)].offset
                                                                                 : -1);
      }
    }
  }

  /// An even number of rounds leaves the fields where they were.
  void launch(index_t number, index_t steps, const step_count& first, index_t rounds = 1,
              const region& state = {}) const {
    const loop_program& program = run_.program;
    std::vector<use> uses = uses_of(number % 2 == 1);
    for (std::size_t f = 0; rounds > 1 && f < fields_.all.size(); ++f) {
      use& own = uses[program.uses.size() + 2 * f];
      if (own.mode == access_mode::read) own.mode = access_mode::update;
    }
    first.add_uses(uses);
    uses.push_back(updating(state));
    draft task(program.at, task_kind::portable_kernel, uses.data(), static_cast<int>(uses.size()));
    tile_pass pass = pass_;
    pass.steps = static_cast<int>(steps);
    pass.first = first.source();
    pass.rounds = static_cast<int>(rounds);
    pass.state = pointer_in<persistent_state>(uses.back());
    const use* moved = uses.data() + program.uses.size();
    for (std::size_t f = 0; f < fields_.all.size(); ++f) {
      pass.fields[f].from = pointer_in<char>(moved[2 * f]);
      const region holder = run_.moves.place_after(steps, fields_.all[f].data);
      pass.fields[number_of(fields_.find(holder))].to = pointer_in<char>(moved[2 * f + 1]);
    }
    for (tile_field& each : std::span(pass.fields, fields_.all.size())) each.word_bytes = word_bytes_of(each);
    launch_shape shape = shape_;
    if (rounds > 1) shape.group_blocks = std::max<unsigned>(shape.grid[0], largest_cluster + 1);
    program.submit_tiles(task, uses.data(), offsets_.data(), pass, shape);
  }

 private:
  [[nodiscard]] std::size_t number_of(const field* own) const {
    return static_cast<std::size_t>(own - fields_.all.data());
  }

  /// The program's uses that are no tiles, then where each field comes from and goes to.
  [[nodiscard]] std::vector<use> uses_of(bool goes_back) const {
    std::vector<use> uses(run_.moves.uses_at(0).begin(), run_.moves.uses_at(0).end());
    for (std::size_t k = 0; k < uses.size(); ++k) {
      if (offsets_[k] >= 0) uses[k].data = {};
    }
    for (std::size_t f = 0; f < fields_.all.size(); ++f) {
      const region& own = fields_.all[f].data;
      const region copy = copies_[f].all();
      if (goes_back) {
        uses.insert(uses.end(), {reading(copy), overwriting(own)});
      } else {
        uses.insert(uses.end(), {run_.moves.needs_contents(own) ? reading(own) : overwriting(own), overwriting(copy)});
      }
    }
    return uses;
  }

  // Tiles begin at multiples of four elements.
  static int word_bytes_of(const tile_field& each) {
    const std::uintptr_t bits =
        reinterpret_cast<std::uintptr_t>(each.from) | reinterpret_cast<std::uintptr_t>(each.to) |
        static_cast<std::uintptr_t>(index_t{each.extents[1]} * each.element_bytes | index_t{4} * each.element_bytes);
    return bits % 16 == 0 ? 16 : (bits % 4 == 0 ? 4 : 1);
  }

  const loop_run& run_;
  const field_list& fields_;
  tile_pass pass_{};
  launch_shape shape_;
  std::vector<int> offsets_;
  std::vector<workspace> copies_;
};

constexpr index_t tile_launches_in_a_pass = 32;

/// Takes as many steps as make whole pairs of rounds, and returns how many those were.
index_t take_rounds(const loop_run& run, const tiled_run& tiles, const tile_plan& plan) {
  const workspace state(run.program.at, *run.program.owner, 1, size_of<persistent_state>);
  const char zero = 0;
  fill_bytes(run.program.at, state.all(), &zero, 1);
  const index_t each = plan.rounds * plan.depth;
  repeat(run.program,
         {.count = run.steps / each,
          .cycle = 1,
          .steps_in_each = each,
          .launches_in_each = 1,
          .most_launches_in_a_pass = tile_launches_in_a_pass},
         run.first, [&](index_t /*number*/, const step_count& first) {
           tiles.launch(0, plan.depth, first, plan.rounds, state.all());
         });
  const index_t taken = run.steps / each * each;
  const index_t rounds = (run.steps - taken) / (2 * plan.depth) * 2;
  if (rounds > 0) tiles.launch(0, plan.depth, run.first.plus(taken), rounds, state.all());
  return taken + rounds * plan.depth;
}

void take_passes(const loop_run& run, const tiled_run& tiles, index_t depth) {
  index_t launches = run.steps / depth;
  repeat(run.program,
         {.count = launches,
          .cycle = 2,
          .steps_in_each = depth,
          .launches_in_each = 1,
          .most_launches_in_a_pass = tile_launches_in_a_pass},
         run.first, [&](index_t number, const step_count& first) { tiles.launch(number, depth, first); });
  if (run.steps % depth != 0) tiles.launch(launches++, run.steps % depth, run.first.plus(run.steps / depth * depth));
  if (launches % 2 == 1) tiles.launch(launches, 0, run.first);
}

}  // namespace

std::vector<char> find_fields(const loop_program& program) {
  std::vector<char> is_field(program.uses.size());
  for (std::size_t k = 0; k < is_field.size(); ++k) {
    is_field[k] = program.arrays[k].element_bytes != 0 && is_changed(program, program.uses[k].data) ? 1 : 0;
  }
  return is_field;
}

bool try_tiles(const loop_run& run) {
  loop_hints& hints = this_threads_loop_hints();
  const bool is_wanted = hints.wanted == loop_hints::way::best || hints.wanted == loop_hints::way::tiles;
  if (!run.program.can_tile || !is_wanted || run.moves.period() > run.program.most_phases) return false;
  const field_list fields(run.program, run.moves);
  const std::optional<tile_problem> problem = problem_of(run, fields);
  if (!problem) return false;
  std::optional<tile_plan> plan =
      hints.depth != 0 ? tiles_of(*problem, hints.depth, {hints.core[0], hints.core[1]}) : best_tiles(*problem);
  if (!plan) return false;

  std::optional<tiled_run> tiles;
  try {
    tiles.emplace(run, fields, *problem, *plan);
  } catch (const error&) {
    return false;  // There is no memory for the copies
  }
  const index_t taken = plan->rounds > 1 ? take_rounds(run, *tiles, *plan) : 0;
  take_passes({run.program, run.moves, run.steps - taken, run.first.plus(taken)}, *tiles, plan->depth);
  hints.taken = loop_hints::way::tiles;
  return true;
}

}  // namespace sluice::detail
