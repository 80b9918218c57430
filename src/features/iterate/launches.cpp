// A launch for each group of stages.
#include "features/iterate/fields.hpp"
#include "features/iterate/hazards.hpp"
#include "features/iterate/stage_task.hpp"
#include "features/iterate/ways.hpp"

namespace sluice::detail {

namespace {

class launches final : public loop_way {
 public:
  launches(const loop_call& loop, std::vector<launch_group> groups)
      : loop_way(loop),
        groups_(std::move(groups)),
        is_covered_(loop.program.checks_reach ? covered_by_reaches(loop.program)
                                              : std::vector<char>(loop.program.uses.size())) {}

  [[nodiscard]] std::string description() const override {
    const index_t stages = launches_in_a_step(call().program);
    if (std::ssize(groups_) == stages) return "a launch for each stage";
    return "fused launches, " + std::to_string(groups_.size()) + " for " + std::to_string(stages) + " stages";
  }

 private:
  void take(index_t steps, const step_count& first) const override {
    const loop_program& program = call().program;
    std::vector<workspace> totals;
    totals.reserve(groups_.size());
    for (const launch_group& each : groups_) {
      totals.push_back(each.pieces == 0
                           ? workspace()
                           : workspace(program.at, *program.owner, each.pieces, each.stages.back()->total_bytes));
    }
    // A pass of the loop on the device costs as much as five small launches.
    constexpr index_t launches_in_a_pass = 256;
    if (!groups_.empty()) {
      repeat(program,
             {.count = steps,
              .cycle = call().moves.period(),
              .steps_in_each = 1,
              .launches_in_each = std::ssize(groups_),
              .most_launches_in_a_pass = launches_in_a_pass},
             first, [&](index_t step, const step_count& number) {
               for (std::size_t g = 0; g < groups_.size(); ++g) submit(groups_[g], step, number, totals[g].all());
             });
    }
    call().moves.restore(steps);
  }

  void submit(const launch_group& group, index_t step, const step_count& number, const region& totals) const {
    const loop_program& program = call().program;
    const stage_facts& last = *group.stages.back();
    stage_task made(program, call().moves.uses_at(step), group.stages, number,
                    {overwriting(totals), updating(last.has_reach() ? call().fault : region())});
    program.submit_group(group, made.task(), made.placed(), number.source(), made.own(0).address,
                         {.fault = pointer_in<reach_fault>(made.own(1)),
                          .stage = &last - program.stages.data() + 1,
                          .is_covered = is_covered_.data() + last.first_use});
  }

  std::vector<launch_group> groups_;
  std::vector<char> is_covered_;
};

}  // namespace

std::unique_ptr<loop_way> as_launches(const loop_call& call, bool fuses) {
  if (fuses && !call.program.can_fuse) return nullptr;
  std::vector<launch_group> groups = groups_of(call.program, call.moves, fuses);
  if (fuses && std::ssize(groups) == launches_in_a_step(call.program)) return nullptr;
  return std::make_unique<launches>(call, std::move(groups));
}

}  // namespace sluice::detail
