#include "features/iterate/trials.hpp"

#include <cmath>
#include <unordered_map>

#include "features/iterate/kernels.hpp"

namespace sluice::detail {

namespace {

// Work is counted in small launches. The graph for the trials takes as long to build as a few thousand of those do to
// run, and with all ways in it for the device to choose from, several times that.
constexpr double work_before_trials = 1 << 14;
constexpr double work_for_a_choice = 1 << 16;
constexpr index_t items_in_a_small_launch = index_t{1} << 19;

constexpr std::string_view not_yet_timed = "its sizes suggest that, and it has not run long enough to time the others";

/// What is known of one loop at one size.
struct loop_record {
  std::mutex mutex;
  double work = 0;
  std::vector<way_name> rivals;
  std::vector<std::string> descriptions;
  int submitted = 0;  ///< Samples. They go round the rivals.
  int returned = 0;
  way_times times;

  void enter(std::span<const named_way> ways) {
    for (const named_way& each : ways.first(std::min<std::size_t>(ways.size(), most_ways))) {
      rivals.push_back(each.name);
      descriptions.push_back(each.way->description());
    }
    if (ways.size() == 1) submitted = returned = samples();
  }

  [[nodiscard]] int samples() const { return static_cast<int>(rivals.size()) * samples_of_a_way; }
  [[nodiscard]] bool is_settled() const { return !rivals.empty() && returned == samples(); }
  [[nodiscard]] std::size_t fastest() const { return static_cast<std::size_t>(times.fastest()); }

  [[nodiscard]] std::string why() const {
    if (rivals.size() == 1) return "no other way is open to it";
    if (times.of[0] == 0) return "its sizes suggest that, and it ended before it could be timed";
    const auto nanoseconds = [this](std::size_t k) { return std::to_string(std::llround(times.of[k])); };
    std::string text = "that was the fastest of " + std::to_string(rivals.size()) + " ways, at " +
                       nanoseconds(fastest()) + " ns a step";
    const auto plain = static_cast<std::size_t>(std::ranges::find(rivals, way_name{}) - rivals.begin());
    if (plain != fastest() && times.of[plain] != 0)
      text += ", where a launch for each stage took " + nanoseconds(plain);
    return text;
  }
};

class loop_records final : public extension {
 public:
  explicit loop_records(core& /*owner*/) {}
  void count(runtime_stats& /*stats*/) const override {}

  std::shared_ptr<loop_record> of(std::size_t key) {
    constexpr std::size_t most_records = 1024;
    const std::scoped_lock lock(mutex_);
    if (all_.size() == most_records && !all_.contains(key)) all_.clear();
    std::shared_ptr<loop_record>& found = all_[key];
    if (!found) found = std::make_shared<loop_record>();
    return found;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::size_t, std::shared_ptr<loop_record>> all_;
};

/// Two loops with one key would only share a choice.
std::size_t key_of(const loop_program& program, index_t steps) {
  constexpr index_t long_run = 1024;
  std::size_t key = typeid(program).hash_code();
  const auto mix = [&key](index_t number) { key = (key ^ static_cast<std::size_t>(number)) * 0x100000001B3U; };
  mix(program.at.where.line);
  mix(static_cast<index_t>(std::bit_width(static_cast<std::uint64_t>(std::min(steps, long_run)))));
  mix(program.test_every);
  for (const use& each : program.uses) mix(each.data.bytes);
  for (const stage_facts& each : program.stages) {
    mix(each.reach.distance);
    for (const range& indices : each.ranges) mix(indices.last - indices.first);
  }
  return key;
}

/// A condition may end the loop long before its limit.
double work_of(const loop_program& program, index_t steps) {
  constexpr index_t usual_steps = 1024;
  const index_t weight = std::max<index_t>(items_of_largest_stage(program) / items_in_a_small_launch, 1);
  return static_cast<double>(program.test_every != 0 ? std::min(steps, usual_steps) : steps) *
         static_cast<double>(launches_in_a_step(program) * weight);
}

/// Enough to hide the start of a kernel or a loop. It ends at a test, with the swaps cancelled out.
index_t steps_in_a_sample(const loop_call& call, const loop_way& of, index_t most) {
  const index_t items = std::max<index_t>(items_of_largest_stage(call.program) * launches_in_a_step(call.program), 1);
  const index_t wanted = round_up(std::clamp<index_t>((index_t{1} << 27) / items, 4, 512), of.steps_in_a_pass());
  const index_t unit = call.program.test_every != 0 ? call.program.test_every : call.moves.period();
  return unit > most ? most : std::min(round_up(wanted, unit), most);
}

struct note_times {
  std::shared_ptr<loop_record> record;
  trial_sheet sheet;
  const index_t* stamps;
  core* owner;
  site at;

  static void run(void* arguments, stream_handle /*stream*/) {
    const auto& self = *static_cast<note_times*>(arguments);
    loop_record& known = *self.record;
    const std::scoped_lock lock(known.mutex);
    self.sheet.add_to(known.times, self.stamps);
    known.returned += self.sheet.samples;
    if (known.is_settled()) report_way(*self.owner, self.at, known.descriptions[known.fastest()], known.why());
  }
};

/// The samples that one call takes.
class trial {
 public:
  /// `rivals` become the record's, unless it has some. One of those that is not among them is left out.
  trial(const loop_call& call, std::vector<named_way> rivals, loop_record& known, index_t steps)
      : call_(call), steps_(steps) {
    const std::scoped_lock lock(known.mutex);
    if (known.rivals.empty()) known.enter(rivals);
    for (const way_name name : known.rivals) {
      const auto own = std::ranges::find(rivals, name, &named_way::name);
      ways_.push_back(own != rivals.end() ? std::move(own->way) : nullptr);
    }
    // A sample is cut short only if it is the whole call.
    while (known.submitted < known.samples() && taken_ < steps) {
      const std::size_t next = static_cast<std::size_t>(known.submitted) % ways_.size();
      if (!ways_[next]) {
        ++known.submitted;
        ++known.returned;
        continue;
      }
      const index_t length = steps_in_a_sample(call, *ways_[next], steps);
      if (length > steps - taken_) break;
      ++known.submitted;
      sheet_.ways[sheet_.samples] = static_cast<int>(next);
      sheet_.steps[sheet_.samples++] = length;
      taken_ += length;
    }
    const double least_work = this_threads_loop_hints().times_at_once ? 1 : work_for_a_choice;
    chooses_ = sheet_.samples == known.samples() && work_of(call.program, steps - taken_) >= least_work;
  }

  /// Returns the steps that it has taken.
  [[nodiscard]] index_t submit(const std::shared_ptr<loop_record>& record) const {
    if (sheet_.samples == 0) return 0;
    const loop_program& program = call_.program;
    const workspace stamps(program.at, *program.owner, sheet_.samples + 1, size_of<index_t>);
    // In one graph, no sample includes a wait for the host.
    once([&] {
      take_samples(stamps.all());
      if (chooses_) take_rest(stamps.all());
    });
    use times = reading(stamps.all());
    draft task(program.at, task_kind::host_call, &times, 1);
    task.set_arguments([&] {
      return note_times{.record = record,
                        .sheet = sheet_,
                        .stamps = pointer_in<index_t>(times),
                        .owner = program.owner,
                        .at = program.at};
    });
    task.submit_call(&note_times::run);
    return chooses_ ? steps_ : taken_;
  }

 private:
  /// A loop of one turn, which also keeps its tasks apart from those before and after.
  template <std::invocable Body>
  void once(const Body& body) const {
    const workspace never(call_.program.at, *call_.program.owner, 1, size_of<bool>);
    device_loop(call_.program).run(never.all(), 1, body);
  }

  void take_samples(const region& stamps) const {
    const site& at = call_.program.at;
    fill_bytes(at, stamps, &no_time, size_of<index_t>);
    take_stamp(at, stamps, 0, call_.has_held);
    index_t first = 0;
    for (int k = 0; k < sheet_.samples; first += sheet_.steps[k++]) {
      once([&] { ways_[static_cast<std::size_t>(sheet_.ways[k])]->run(sheet_.steps[k], first); });
      take_stamp(at, stamps, k + 1, call_.has_held);
    }
  }

  void take_rest(const region& stamps) const {
    const loop_program& program = call_.program;
    const workspace is_slower(program.at, *program.owner, std::ssize(ways_), size_of<bool>);
    rule_out_slower(program.at, sheet_, stamps, is_slower.all());
    region flag{.memory = is_slower.all().memory, .offset = 0, .bytes = size_of<bool>};
    for (const std::unique_ptr<loop_way>& each : ways_) {
      device_loop(program).run(flag, 1, [&] { each->run(steps_ - taken_, taken_); }, true);
      flag.offset += flag.bytes;
    }
  }

  const loop_call& call_;
  index_t steps_;
  index_t taken_ = 0;
  bool chooses_ = false;
  std::vector<std::unique_ptr<loop_way>> ways_;
  trial_sheet sheet_;
};

}  // namespace

// Allocations may wait for tasks, and those for the record, so no way is made while it is locked.
void run_and_learn(const loop_call& call, way_set& ways, index_t steps) {
  core& owner = *call.program.owner;
  const std::shared_ptr<loop_record> record =
      extensions_of(owner).get<loop_records>(owner).of(key_of(call.program, steps));
  std::unique_lock lock(record->mutex);
  if (record->is_settled()) {
    const way_name fastest = record->rivals[record->fastest()];
    const std::string why = options_of(owner).report ? record->why() : std::string();
    lock.unlock();
    const named_way chosen = ways.make(fastest);
    if (chosen.way) return run_in(call, chosen, why, steps);
    return run_in(call, ways.by_sizes(), "the fastest way is not open to it now", steps);
  }
  record->work += work_of(call.program, steps);
  const bool is_due = (record->work >= work_before_trials || this_threads_loop_hints().times_at_once) &&
                      (record->rivals.empty() || record->submitted < record->samples());
  lock.unlock();
  const named_way first = ways.by_sizes();
  if (!is_due) return run_in(call, first, not_yet_timed, steps);
  run_in(call, first, not_yet_timed, 0);  // The trial's verdict replaces this in the report
  const index_t taken = trial(call, ways.rivals_of(first.name), *record, steps).submit(record);
  first.way->run(steps - taken, taken);
}

}  // namespace sluice::detail
