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
  reach_facts reach;
  index_t stage;
  reach_fault* fault;
  bool is_covered[sizeof...(T) + 1];

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
  template <class... Index>
  SLUICE_FN auto operator()(Index... indices) const {
    reach_window window({indices...}, reach, stage, fault);
    const auto call = [&] {
      return body.function(indices..., watched(value_in<I>(body.arguments), is_covered[I] ? &window : nullptr)...);
    };
    if constexpr (std::is_void_v<decltype(call())>) {
      call();
      window.check_watched();
    } else {
      auto result = call();
      window.check_watched();
      return result;
    }
  }
#pragma GCC diagnostic pop
};

template <class Stage>
using checked_body = each_index<Stage::rank, checked_call<typename Stage::body>, bundle<std::index_sequence<>>>;

template <class Stage>
checked_body<Stage> make_checked(const Stage& stage, const typename Stage::body& body, const reach_check& check) {
  checked_body<Stage> made{{body, stage.declared_reach(), check.stage, check.fault, {}}, {}, {}};
  for (int d = 0; d < Stage::rank; ++d) made.ranges[d] = body.ranges[d];
  for (std::size_t k = 0; k != Stage::slots; ++k) {
    made.function.is_covered[k] = has_bit(Stage::arrays, k) && check.is_covered[Stage::use_of(k)] != 0;
  }
  return made;
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
#endif
