// Submits a persistent kernel, in slices of bounded time.
#include <sluice/detail/iterate/loop_kernel.hpp>

#include "features/iterate/slab_plan.hpp"
#include "features/iterate/ways.hpp"

namespace sluice::detail {

namespace {

class persistent final : public loop_way {
 public:
  persistent(const loop_call& loop, persistent_plan plan, way_kind how)
      : loop_way(loop), plan_(std::move(plan)), how_(how) {}

  [[nodiscard]] std::string description() const override {
    const std::string blocks = how_ == way_kind::block
                                   ? "one block"
                                   : std::string(how_ == way_kind::cluster ? "a cluster" : "a grid") + " of " +
                                         std::to_string(plan_.shape.grid[0]) + " blocks";
    return "a persistent kernel in " + blocks + ", with " + std::to_string(plan_.kept.field_count) +
           " of its arrays on the chip";
  }

  void run(index_t steps, index_t first) const override {
    if (!tests_in_kernel(call().program, call().moves)) return loop_way::run(steps, first);
    if (steps != 0) submit(steps, step_count().plus(first), true);
  }

 private:
  struct launch_data {
    index_t steps;
    const step_count& first;
    bool tests;
    region state;
    region done;
  };

  void take(index_t steps, const step_count& first) const override { submit(steps, first, false); }

  void submit(index_t steps, const step_count& first, bool tests) const {
    const loop_program& program = call().program;
    // This bounds a launch even if the functions are a thousand times heavier than a light stencil.
    constexpr index_t most_unsliced_cells = 4096;
    const index_t threads = index_t{plan_.shape.grid[0]} * plan_.shape.block[0];
    const index_t cells_of_a_thread =
        launches_in_a_step(program) * std::max<index_t>(items_of_largest_stage(program) / threads, 4);
    const bool is_sliced = steps > std::max<index_t>(most_unsliced_cells / cells_of_a_thread, 1);
    const index_t state_bytes = size_of<persistent_state> + plan_.packets * size_of<packet>;
    const workspace state = is_sliced || tests || how_ != way_kind::block
                                ? workspace(program.at, *program.owner, state_bytes, 1)
                                : workspace();
    const workspace done = is_sliced ? workspace(program.at, *program.owner, 1, size_of<bool>) : workspace();
    const char zero = 0;
    fill_bytes(program.at, state.all(), &zero, 1);

    // The first slice runs while the host launches the loop of the others.
    const launch_data data{.steps = steps, .first = first, .tests = tests, .state = state.all(), .done = done.all()};
    submit_slice(data, true);
    if (is_sliced) device_loop(program).run(done.all(), steps, [&] { submit_slice(data, false); }, true);
    if (!tests) return call().moves.restore(steps);
    static_assert(offsetof(persistent_state, taken) == 0);
    call().moves.restore({.memory = state.all().memory, .offset = 0, .bytes = size_of<index_t>});
  }

  void submit_slice(const launch_data& data, bool is_first) const {
    const loop_program& program = call().program;
    std::vector<use> uses;
    for (index_t phase = 0; phase < call().moves.period(); ++phase) {
      for (use each : call().moves.uses_at(phase)) {
        if (each.mode == access_mode::overwrite) each.mode = access_mode::update;
        if (is_first && each.data.bytes != 0 && !call().moves.needs_contents(each.data))
          each.mode = access_mode::overwrite;
        uses.push_back(each);
      }
    }
    for (use each : program.test_uses) {
      const bool is_supplied = is_first && !call().moves.needs_contents(each.data);
      if (is_supplied) each.mode = access_mode::overwrite;
      uses.push_back(data.tests ? each : use());
    }
    const std::size_t own = uses.size();
    uses.insert(uses.end(),
                {updating(data.state), overwriting(data.done), updating(data.tests ? call().has_held : region()),
                 updating(data.tests ? call().count : region())});
    data.first.add_uses(uses);
    draft task(program.at, task_kind::cuda_kernel, uses.data(), static_cast<int>(uses.size()));

    persistent_plan plan = plan_;
    const auto find_home = [&](resident_data& each) {
      const auto k = static_cast<std::size_t>(std::ranges::find(plan.places, each.place) - plan.places.begin());
      each.home = pointer_in<char>(uses[k]);
    };
    std::for_each_n(plan.kept.fields, plan.kept.field_count, find_home);
    std::for_each_n(plan.kept.scalars, plan.kept.scalar_count, find_home);
    program.submit_persistent(task, uses.data(), plan,
                              {.steps = data.steps,
                               .first = data.first.source(),
                               .period = static_cast<int>(call().moves.period()),
                               .state = pointer_in<persistent_state>(uses[own]),
                               .done = pointer_in<bool>(uses[own + 1]),
                               .every = data.tests ? program.test_every : 0,
                               .has_held = pointer_in<bool>(uses[own + 2]),
                               .count = pointer_in<index_t>(uses[own + 3])});
  }

  persistent_plan plan_;
  way_kind how_;
};

index_t blocks_for(way_kind how, index_t items, index_t most) {
  // Few cells for each block make a stage brief, but more blocks take longer to meet.
  constexpr index_t fewest_cells = 256;
  if (how == way_kind::block) return 1;
  return std::min(
      how == way_kind::cluster ? largest_cluster : std::max<index_t>(items / fewest_cells, largest_cluster + 1), most);
}

}  // namespace

std::unique_ptr<loop_way> as_persistent(const loop_call& call, way_kind how, bool must_stay_on_chip) {
  const loop_program& program = call.program;
  if (!program.can_persist || !is_gpu(*program.owner) || call.moves.period() > program.most_phases) return nullptr;
  const backend_traits& device = traits_of(*program.owner);
  if (how != way_kind::block && !device.has_cooperative_launch) return nullptr;
  // Slabs need all their blocks. Without them, a launch gets as many as fit.
  const index_t on_a_processor = has_any_reach(program) ? 1 : 2;
  const index_t items = items_of_largest_stage(program);
  const index_t blocks =
      blocks_for(how, items, std::clamp(items / loop_threads, device.processors, on_a_processor * device.processors));
  // For the addresses of the arguments, and for shared memory that a stage's function may have.
  const index_t spare_bytes = 1024 + size_of<void*> * program.most_phases * std::ssize(program.uses);
  std::optional<persistent_plan> plan = plan_persistent(program, call.moves, blocks, device.chip_bytes - spare_bytes);
  if (!plan) return nullptr;
  if (must_stay_on_chip && std::ranges::any_of(plan->passes, [](stage_pass each) { return each.has_barrier; }))
    return nullptr;
  plan->shape.group_blocks =
      static_cast<unsigned>(how == way_kind::grid ? std::max<index_t>(blocks, largest_cluster + 1) : blocks);
  return std::make_unique<persistent>(call, std::move(*plan), how);
}

}  // namespace sluice::detail
