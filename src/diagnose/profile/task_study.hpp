#pragma once

#include <optional>
#include <tuple>

#include "diagnose/profile/lineage.hpp"
#include "diagnose/profile/loop_study.hpp"

namespace sluice::detail {

/// What the order of the tasks says of a program, whatever their timing. Fills in a profile's lines,
/// parameters and edges. For one thread at a time.
class task_study {
 public:
  struct facts {
    task_number number = 0;
    line_index line = 0;
    forerunners follows{};
    /// Set for the first work that a thread gives the device after waiting there.
    std::optional<line_index> after_wait;
    /// For each access, if the task's data is to be compared before and after it.
    std::vector<parameter_index> sampled;
  };

  task_study(profile& into, bool samples);

  line_index line_of(const site& at, name_index name);
  /// Takes each task in the order submitted.
  facts follow(const task& next);
  void note_wait(std::uint32_t thread, line_index line);
  void forget(const storage& memory) { lineage_.forget(memory); }
  void forget_addresses() { lines_by_address_.clear(); }

 private:
  /// A thread's latest tasks. Threads that share an entry forget each other's.
  struct recent {
    std::uint32_t thread = 0;
    std::optional<line_index> wait;
    task_number last_filling = 0;
  };

  recent& recent_of(std::uint32_t thread);
  std::vector<parameter_index> parameters_of(const task& next, line_index line);
  [[nodiscard]] bool is_worth_sampling(const std::vector<parameter_index>& through) const;
  [[nodiscard]] lineage::link deepest_link() const;
  void count_edges(facts& found);
  void follow_filling(const task& next, const facts& found);

  profile& profile_;
  bool samples_;
  lineage lineage_;
  loop_study loops_{profile_};
  std::vector<lineage::link> links_;
  std::map<std::tuple<std::uintptr_t, std::uintptr_t, int, name_index>, line_index> lines_by_address_;
  std::map<std::string, line_index> lines_by_title_;
  std::map<std::tuple<line_index, std::uintptr_t, int>, parameter_index> parameters_;
  std::vector<recent> recent_ = std::vector<recent>(1024);
};

/// Whether launching it costs about as much as running it.
bool is_small_launch(const task& next);

}  // namespace sluice::detail
