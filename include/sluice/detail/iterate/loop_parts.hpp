// The parts of one call of `iterate`, and where each one's uses are in its program.
#pragma once

#include <sluice/detail/iterate/loop_traits.hpp>
#include <sluice/detail/iterate/program.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {
inline namespace SLUICE_DETAIL_COMPILER {

template <loop_element... Parts>
class loop_parts {
  using known = loop_traits<Parts...>;

 public:
  /// Adds their stages and uses to the program.
  explicit loop_parts(loop_program& program, const Parts&... parts) : program_(program), parts_(parts...) {
    (describe(program, parts), ...);
  }

  /// Of one phase.
  [[nodiscard]] std::size_t use_count() const { return program_.uses.size(); }
  [[nodiscard]] std::size_t first_use(std::size_t w) const { return first_uses_[w]; }
  [[nodiscard]] std::size_t last_use(std::size_t w) const { return last_uses_[w]; }

  template <std::size_t W>
  [[nodiscard]] const auto& stage() const {
    return std::get<known::template part_of<W>>(parts_);
  }
  [[nodiscard]] const auto& condition() const {
    return std::get<known::position_of(0, {is_condition<Parts>...})>(parts_);
  }
  template <std::size_t W>
  [[nodiscard]] auto body_of(const use* placed, const step_source& step = {}) const {
    return stage<W>().make_body(placed + first_uses_[W], step);
  }
  template <std::size_t W, class State = typename known::template state_of<W>>
  [[nodiscard]] State* result_of([[maybe_unused]] const use* placed) const {
    return known::traits[W].reduces ? pointer_in<State>(placed[last_uses_[W]]) : nullptr;
  }

  /// Calls `use_it` with `std::index_sequence<number>`.
  template <class Use>
  static void with_work([[maybe_unused]] std::size_t number, [[maybe_unused]] const Use& use_it) {
    [&]<std::size_t... W>(std::index_sequence<W...> /*each*/) {
      ((number == W ? use_it(std::index_sequence<W>{}) : void()), ...);
    }(typename known::each_work{});
  }

 private:
  template <class Part>
  void describe(loop_program& program, const Part& part) {
    if constexpr (is_work<Part>) {
      first_uses_[described_] = program.uses.size();
      part.describe(program);
      last_uses_[described_++] = program.uses.size() - 1;
    } else if constexpr (is_swap<Part>) {
      program.stages.push_back(
          {.rank = 0, .ranges = {}, .reach = {.distance = 0}, .first_use = program.uses.size(), .use_count = 2});
      program.uses.push_back(updating(region_of(part.first)));
      program.uses.push_back(updating(region_of(part.second)));
      program.arrays.resize(program.uses.size());
    } else {
      program.test_every = part.every;
      program.tested = part.first_data();
      if constexpr (serial_condition<Part>) {
        program.has_serial_test = part.as_stage().items() == 1;
        part.as_stage().list_uses(program.test_uses);
      }
    }
  }

  const loop_program& program_;
  std::tuple<const Parts&...> parts_;
  std::size_t first_uses_[known::works + 1] = {};
  std::size_t last_uses_[known::works + 1] = {};
  std::size_t described_ = 0;
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
