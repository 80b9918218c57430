// Submits launches that take a loop's fields through tiles.
#include "features/iterate/fields.hpp"
#include "features/iterate/kernels.hpp"
#include "features/iterate/stage_task.hpp"
#include "features/iterate/tile_plan.hpp"
#include "features/iterate/ways.hpp"

namespace sluice::detail {

namespace {

three_lengths lengths_of(const array_facts& array, int rank) {
  three_lengths made{1, 1, 1};
  std::copy_n(array.extents, rank, made.end() - rank);
  return made;
}

bool add_stages(tile_problem& problem, const loop_program& program) {
  for (const stage_facts& each : program.stages) {
    if (each.rank != 0) problem.last_reach = each.reach.distance;
  }
  for (const stage_facts& each : program.stages) {
    if (each.rank == 0) continue;
    if (each.reach.distance > problem.chip_bytes) return false;
    problem.rank = each.rank;
    ++problem.stages;
    problem.reach_of_a_step += each.reach.distance;
    problem.lag_of_a_step += std::max(each.reach.distance, std::exchange(problem.last_reach, each.reach.distance));
    for (int d = 0; d < each.rank && each.reach.is_periodic(); ++d) {
      if (each.reach.wraps[d]) problem.wraps.at(static_cast<std::size_t>(d + 3 - each.rank)) = true;
    }
  }
  return problem.stages != 0;
}

std::optional<tile_problem> problem_of(const loop_call& call, const field_list& fields, index_t steps) {
  const backend_traits& device = traits_of(*call.program.owner);
  tile_problem problem{};
  problem.has_other_arrays = fields.has_other_arrays;
  problem.fields = std::ssize(fields.all);
  problem.steps = std::min(steps, index_t{1} << 20);
  problem.period = call.moves.period();
  problem.on_gpu = device.device.is_cuda();
  problem.has_cooperative_launch = device.has_cooperative_launch;
  problem.processors = device.processors;
  problem.chip_bytes = device.chip_bytes;
  problem.cache_bytes = device.cache_bytes;
  if (fields.all.empty() || !add_stages(problem, call.program) || (problem.rank == 3 && fields.has_other_arrays))
    return std::nullopt;
  for (const field& each : fields.all) {
    const three_lengths own = lengths_of(each.array, problem.rank);
    if (std::ranges::max(own) > index_t{1} << 30) return std::nullopt;
    if (problem.is_periodic() && own != lengths_of(fields.all.front().array, problem.rank)) return std::nullopt;
    problem.cell_bytes += each.array.element_bytes;
    if (!each.is_changed) continue;
    problem.changed_bytes += each.array.element_bytes;
    for (std::size_t d = 0; d < 3; ++d) problem.extents.at(d) = std::max(problem.extents.at(d), own.at(d));
  }
  return problem;
}

/// A launch reads its neighbours' cores while they are being written, so it writes to other memory:
/// even launches to a copy of each field, and odd ones back.
class tiles final : public loop_way {
 public:
  tiles(const loop_call& loop, const field_list& fields, std::span<const workspace> copies, const tile_problem& problem,
        const tile_plan& plan)
      : loop_way(loop), fields_(fields), copies_(copies), problem_(problem), plan_(plan) {
    const auto small = [](index_t number) { return static_cast<int>(number); };
    // Rows that stream are layers of one row each.
    const std::size_t layer = plan.streams_rows() ? 1 : 0;
    const std::array<std::size_t, 2> within{1 - layer, 2};
    for (std::size_t d = 0; d < 2; ++d) {
      pass_.cores.first[d] = small(plan.cores.at(within.at(d)).first);
      pass_.cores.last[d] = small(plan.cores.at(within.at(d)).last);
      pass_.core[d] = small(plan.core.at(within.at(d)));
      pass_.margin[d] = small(plan.margin.at(within.at(d)));
    }
    pass_.pitch = small(plan.pitch);
    pass_.down = small(plan.tiles_along(within[0]));
    pass_.across = small(plan.tiles_along(2));
    pass_.layers = {.first = small(plan.cores.at(layer).first),
                    .last = small(plan.cores.at(layer).last),
                    .core = small(plan.core.at(layer)),
                    .batch = small(plan.batch),
                    .ring = small(plan.ring),
                    .lag_of_a_step = small(problem.lag_of_a_step),
                    .lines = small(plan.lines)};
    pass_.reach_of_a_step = small(problem.reach_of_a_step);
    pass_.takes_runs = plan.takes_runs;
    pass_.period = small(problem.period);
    for (const field& each : fields.all) {
      const three_lengths own = lengths_of(each.array, problem.rank);
      pass_.fields[pass_.field_count++] = {.from = nullptr,
                                           .to = nullptr,
                                           .offset = pass_.bytes,
                                           .element_bytes = small(each.array.element_bytes),
                                           .word_bytes = 0,
                                           .layers = small(own.at(layer)),
                                           .extents = {small(own.at(within[0])), small(own[2])}};
      pass_.bytes += small(round_up(plan.ring * plan.cells() * each.array.element_bytes, field_alignment));
    }
    shape_.grid[0] = static_cast<unsigned>(plan.tiles());
    shape_.block[0] = static_cast<unsigned>(plan.threads);
    shape_.shared_bytes = static_cast<unsigned>(pass_.bytes + table_bytes(problem, plan));
    for (const int number : fields.numbers) offsets_.push_back(number >= 0 ? pass_.fields[number].offset : -1);
  }

  [[nodiscard]] std::string description() const override {
    std::string text = plan_.batch != 0 ? "streamed tiles of " : "tiles of ";
    for (auto d = static_cast<std::size_t>(3 - problem_.rank); d < 3; ++d) {
      text += std::to_string(plan_.core.at(d)) + (d < 2 ? " x " : " cells that take ");
    }
    return text + std::to_string(plan_.depth) + " of its steps at a time";
  }

  [[nodiscard]] index_t steps_in_a_pass() const override { return plan_.depth * (plan_.rounds > 1 ? 8 : 2); }

 private:
  static constexpr index_t launches_in_a_pass = 32;

  struct places {
    region from;
    region to;  ///< Of whatever the field's tile holds after the steps
  };

  void take(index_t steps, const step_count& first) const override {
    const index_t taken = plan_.rounds > 1 ? take_rounds(steps, first) : 0;
    take_passes(steps - taken, first.plus(taken));
  }

  /// Takes as many steps as make whole pairs of rounds, and returns how many those were.
  [[nodiscard]] index_t take_rounds(index_t steps, const step_count& start) const {
    const loop_program& program = call().program;
    const workspace barrier(program.at, *program.owner, 1, size_of<barrier_state>);
    const char zero = 0;
    fill_bytes(program.at, barrier.all(), &zero, 1);
    const index_t each = plan_.rounds * plan_.depth;
    repeat(program,
           {.count = steps / each,
            .cycle = 1,
            .steps_in_each = each,
            .launches_in_each = 1,
            .most_launches_in_a_pass = launches_in_a_pass},
           start, [&](index_t /*number*/, const step_count& first) {
             launch(0, plan_.depth, first, plan_.rounds, barrier.all());
           });
    const index_t taken = steps / each * each;
    const index_t rounds = (steps - taken) / (2 * plan_.depth) * 2;
    if (rounds > 0) launch(0, plan_.depth, start.plus(taken), rounds, barrier.all());
    return taken + rounds * plan_.depth;
  }

  void take_passes(index_t steps, const step_count& start) const {
    const index_t depth = plan_.depth;
    index_t launches = steps / depth;
    repeat(call().program,
           {.count = launches,
            .cycle = 2,
            .steps_in_each = depth,
            .launches_in_each = problem_.is_periodic() ? depth * problem_.stages + problem_.fields : 1,
            .most_launches_in_a_pass = launches_in_a_pass},
           start, [&](index_t number, const step_count& first) { launch(number, depth, first); });
    if (steps % depth != 0) launch(launches++, steps % depth, start.plus(steps / depth * depth));
    if (launches % 2 == 1) launch(launches, 0, start);
  }

  [[nodiscard]] std::vector<places> places_for(bool goes_back, index_t steps) const {
    std::vector<places> made(fields_.all.size());
    for (std::size_t f = 0; f < made.size(); ++f) {
      const field& own = fields_.all[f];
      made[f].from = own.is_changed && goes_back ? copies_[f].all() : own.data;
      if (!own.is_changed) continue;
      made[fields_.number_of(call().moves.place_after(steps, own.data))].to = goes_back ? own.data : copies_[f].all();
    }
    return made;
  }

  /// An even number of rounds leaves the fields where they were.
  void launch(index_t number, index_t steps, const step_count& first, index_t rounds = 1,
              const region& barrier = {}) const {
    const loop_program& program = call().program;
    const bool goes_back = number % 2 == 1;
    const std::vector<places> moved = places_for(goes_back, steps);
    if (problem_.is_periodic()) take_frames(moved, goes_back, steps, first);

    std::vector<use> uses(call().moves.uses_at(0).begin(), call().moves.uses_at(0).end());
    for (std::size_t k = 0; k < uses.size(); ++k) {
      if (offsets_[k] >= 0) uses[k].data = {};
    }
    for (const auto& [from, to] : moved) {
      const bool is_needed = goes_back || to.bytes == 0 || call().moves.needs_contents(from);
      uses.push_back(!is_needed ? overwriting(from) : (rounds > 1 && to.bytes != 0 ? updating(from) : reading(from)));
      uses.push_back(problem_.is_periodic() ? updating(to) : overwriting(to));
    }
    first.add_uses(uses);
    uses.push_back(updating(barrier));
    draft task(program.at, task_kind::portable_kernel, uses.data(), static_cast<int>(uses.size()));
    tile_pass pass = pass_;
    pass.steps = static_cast<int>(steps);
    pass.first = first.source();
    pass.rounds = static_cast<int>(rounds);
    pass.barrier = pointer_in<barrier_state>(uses.back());
    const use* next = uses.data() + program.uses.size();
    for (tile_field& each : std::span(pass.fields, moved.size())) {
      each.from = pointer_in<char>(*next++);
      each.to = pointer_in<char>(*next++);
      each.word_bytes = word_bytes_of(each);
    }
    launch_shape shape = shape_;
    if (rounds > 1) shape.group_blocks = std::max<unsigned>(shape.grid[0], largest_cluster + 1);
    program.submit_tiles(task, uses.data(), offsets_.data(), pass, shape);
  }

  /// The cells outside the cores, and `more` inside.
  [[nodiscard]] frame frame_of(index_t more) const {
    frame made{};
    for (std::size_t d = 0; d < 3; ++d) {
      const range& cores = plan_.cores.at(d);
      const bool wraps = problem_.wraps.at(d);
      made.extents[d] = static_cast<unsigned>(problem_.extents.at(d));
      made.hole_first[d] = wraps ? static_cast<unsigned>(cores.first + more) : 0;
      made.hole_length[d] = wraps ? static_cast<unsigned>(cores.last - cores.first - 2 * more) : made.extents[d];
    }
    return made;
  }

  /// The frame takes its steps where the tiles will store their cores, which then replace all that it has left half
  /// done.
  void take_frames(std::span<const places> moved, bool goes_back, index_t steps, const step_count& first) const {
    const loop_program& program = call().program;
    index_t left = steps * problem_.reach_of_a_step;
    for (std::size_t f = 0; f < moved.size() && fields_.all[f].is_changed; ++f) {
      copy_frame(program.at, frame_of(left), fields_.all[f].array.element_bytes, moved[f].from, moved[f].to,
                 goes_back || call().moves.needs_contents(fields_.all[f].data));
    }
    for (index_t step = 0; step < steps; ++step) {
      std::vector<use> uses(call().moves.uses_at(step).begin(), call().moves.uses_at(step).end());
      const int* numbers = fields_.numbers.data() + step % problem_.period * std::ssize(uses);
      for (use& each : uses) {
        const int number = *numbers++;
        if (number >= 0 && moved[static_cast<std::size_t>(number)].to.bytes != 0)
          each.data = moved[static_cast<std::size_t>(number)].to;
        if (each.mode == access_mode::overwrite) each.mode = access_mode::update;
      }
      std::size_t work = 0;
      for (const stage_facts& stage : program.stages) {
        if (stage.rank == 0) continue;
        stage_task made(program, uses, std::array{&stage}, first.plus(step));
        program.submit_frame(work++, made.task(), made.placed(), first.plus(step).source(),
                             frame_of(left -= stage.reach.distance));
      }
    }
  }

  // Tiles begin at multiples of four elements.
  static int word_bytes_of(const tile_field& each) {
    const std::uintptr_t bits =
        reinterpret_cast<std::uintptr_t>(each.from) | reinterpret_cast<std::uintptr_t>(each.to) |
        static_cast<std::uintptr_t>(index_t{each.extents[1]} * each.element_bytes | index_t{4} * each.element_bytes);
    return bits % 16 == 0 ? 16 : (bits % 4 == 0 ? 4 : 1);
  }

  const field_list& fields_;
  std::span<const workspace> copies_;
  const tile_problem& problem_;
  tile_plan plan_;
  tile_pass pass_{};
  launch_shape shape_;
  std::vector<int> offsets_;
};

}  // namespace

struct tilings::state {
  const loop_call& call;
  field_list fields;
  tile_problem problem{};
  tile_proposals proposals{};
  std::vector<workspace> copies{};
};

tilings::tilings(const loop_call& call, index_t steps) {
  if (!call.program.can_tile || call.moves.period() > call.program.most_phases || steps == 0) return;
  state_ = std::make_unique<state>(state{.call = call, .fields = {call.program, call.moves}});
  const std::optional<tile_problem> problem = problem_of(call, state_->fields, steps);
  index_t copied_bytes = 0;
  for (const field& each : state_->fields.all) copied_bytes += each.is_changed ? each.data.bytes : 0;
  if (!problem ||
      !has_room_beside(call.program.at, *call.program.owner, call.program.uses, problem->fields, copied_bytes))
    return;
  state_->problem = *problem;
  const loop_hints& hints = this_threads_loop_hints();
  if (hints.depth == 0) {
    state_->proposals = propose_tiles(*problem);
  } else if (const auto plan = tiles_of(*problem, hints.depth,
                                        {std::max(hints.planes, 1), hints.core[0], hints.core[1]}, hints.batch)) {
    state_->proposals = {.plans = {*plan}, .look_better = true};
  }
}

tilings::~tilings() = default;

bool tilings::look_better() const { return state_ && state_->proposals.look_better; }

std::unique_ptr<loop_way> tilings::make(std::size_t number) {
  if (!state_ || number >= state_->proposals.plans.size()) return nullptr;
  const loop_program& program = state_->call.program;
  try {
    for (const field& each : std::span(state_->fields.all).subspan(state_->copies.size())) {
      if (each.is_changed) state_->copies.emplace_back(program.at, *program.owner, each.data.bytes, 1);
    }
  } catch (const error&) {
    state_.reset();  // There is no memory for the copies
    return nullptr;
  }
  return std::make_unique<tiles>(state_->call, state_->fields, state_->copies, state_->problem,
                                 state_->proposals.plans[number]);
}

}  // namespace sluice::detail
