// A stage whose views know its reach. Only builds with SLUICE_CHECKED have one.
#pragma once

#include <sluice/detail/iterate/stage.hpp>

#ifdef SLUICE_CHECKED
SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {
inline namespace SLUICE_DETAIL_COMPILER {

template <class T>
SLUICE_FN decltype(auto) watched(const T& value, reach_window* /*window*/) {
  return as_argument(value);
}
template <class T, int N>
SLUICE_FN view<T, N> watched(const view<T, N>& value, reach_window* window) {
  return view_access::within(value, window);
}

template <class Body>
struct checked_call;

template <int N, class F, std::size_t... I, class... T>
struct checked_call<each_index<N, F, bundle<std::index_sequence<I...>, T...>>> {
  each_index<N, F, bundle<std::index_sequence<I...>, T...>> body;
  index_t reach;
  index_t stage;
  reach_fault* fault;
  bool is_field[sizeof...(T) + 1];

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
  template <class... Index>
  SLUICE_FN void operator()(Index... indices) const {
    reach_window window({indices...}, reach, stage, fault);
    body.function(indices...,
                  watched(static_cast<const slot<I, T>&>(body.arguments).value, is_field[I] ? &window : nullptr)...);
    window.check_watched();
  }
#pragma GCC diagnostic pop
};

template <class Stage>
void submit_checked(const Stage& stage, draft& task, const use* placed, const step_source& step,
                    const reach_check& check) {
  using call = checked_call<typename Stage::body>;
  using body = each_index<Stage::rank, call, bundle<std::index_sequence<>>>;
  submit_indices<body>(task, stage.items(), [&] {
    body made{call{stage.make_body(placed, step), stage.declared_reach(), check.stage, check.fault, {}}, {}, {}};
    for (int d = 0; d < Stage::rank; ++d) made.ranges[d] = made.function.body.ranges[d];
    for (std::size_t k = 0; k != Stage::slots; ++k) {
      made.function.is_field[k] = k < 64 && ((Stage::arrays >> k) & 1U) != 0 && check.is_field[Stage::use_of(k)] != 0;
    }
    return made;
  });
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
#endif
