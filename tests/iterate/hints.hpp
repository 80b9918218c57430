#pragma once

#include <sluice/loop.hpp>

#include "features/iterate/hints.hpp"
#include "support/harness.hpp"
#include "task/backend.hpp"

namespace sluice::test {

using way = detail::loop_hints::way;

/// While it lasts, this thread's loops run one way if they can.
class hinted {
 public:
  explicit hinted(const detail::loop_hints& hints) { detail::this_threads_loop_hints() = hints; }
  explicit hinted(way wanted) : hinted({.wanted = wanted}) {}
  hinted(const hinted&) = delete;
  hinted& operator=(const hinted&) = delete;
  ~hinted() { detail::this_threads_loop_hints() = {}; }
};

inline way last_way() { return detail::this_threads_loop_hints().taken; }

inline const detail::backend_traits& gpu_traits() {
  static const detail::backend_traits found = make_backend(target::cuda, 1)->traits();
  return found;
}

inline std::vector<way> general_ways(target on) {
  if (on != target::cuda) return {way::launches};
  if (!gpu_traits().has_cooperative_launch) return {way::launches, way::block};
  return {way::launches, way::block, way::cluster, way::grid};
}

}  // namespace sluice::test
