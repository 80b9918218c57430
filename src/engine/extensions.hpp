#pragma once

#include <memory>
#include <mutex>
#include <sluice/runtime.hpp>
#include <typeinfo>
#include <vector>

#include "process/modules.hpp"

namespace sluice::detail {

/// State that a feature keeps with a runtime. It holds no data, and ends before the device.
class extension {
 public:
  virtual ~extension() = default;
  /// Fills in its own figures.
  virtual void count(runtime_stats& stats) const = 0;
};

/// A runtime's extensions, one of each type. Any thread may call.
class extension_set {
 public:
  /// Makes it on first use.
  template <std::derived_from<extension> Extension>
  Extension& get(core& owner) {
    const std::scoped_lock lock(mutex_);
    for (const std::unique_ptr<extension>& each : all_) {
      if (auto* found = dynamic_cast<Extension*>(each.get())) return *found;
    }
    return static_cast<Extension&>(*all_.emplace_back(std::make_unique<Extension>(owner)));
  }

  void count(runtime_stats& stats) {
    const std::scoped_lock lock(mutex_);
    for (const std::unique_ptr<extension>& each : all_) each->count(stats);
  }

  /// A plug-in with the static library brings along the features that the program lacks, and takes them away again.
  void drop_those_in(address_range code) {
    const std::scoped_lock lock(mutex_);
    const auto is_there = [&](const extension& each) { return code.holds(&typeid(each)); };
    std::erase_if(all_, [&](const std::unique_ptr<extension>& each) { return is_there(*each); });
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<extension>> all_;
};

}  // namespace sluice::detail
