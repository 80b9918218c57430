// Makes the kernel for a group of neighbouring stages.
#pragma once

#include <sluice/detail/iterate/checked_stage.hpp>
#include <sluice/detail/iterate/loop_parts.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {
inline namespace SLUICE_DETAIL_COMPILER {

template <loop_element... Parts>
struct group_launch {
  using known = loop_traits<Parts...>;
  template <std::size_t W>
  using work = typename known::template work<W>;

  const loop_parts<Parts...>& parts;
  const stage_group& group;
  draft& task;
  const use* placed;
  const step_source& step;
  void* totals;

  template <std::size_t W>
  void submit_ending_in([[maybe_unused]] const reach_check& check) const {
    constexpr std::size_t first = known::chain_start(W);
    if constexpr (known::is_checked && work<W>::has_reach) {
#ifdef SLUICE_CHECKED
      submit_alone<W, checked_body<work<W>>>(
          make_checked(parts.template stage<W>(), parts.template body_of<W>(placed, step), check));
#endif
    } else if constexpr (first == W) {
      submit_alone<W, typename work<W>::body>(parts.template body_of<W>(placed, step));
    } else if constexpr (known::traits[W].reduces) {
      submit_chain<first>(std::make_index_sequence<W + 1 - first>{});
    } else if (group.first != W) {
      submit_chain<first>(std::make_index_sequence<known::chain_end(W) - first>{});
    } else {
      submit_alone<W, typename work<W>::body>(parts.template body_of<W>(placed, step));
    }
  }

 private:
  template <std::size_t W, class Body>
  void submit_alone(const Body& body) const {
    if constexpr (known::traits[W].reduces) {
      submit_fused<W>(bundle<std::index_sequence<0>, Body>{{body}});
    } else {
      submit_indices<Body>(task, parts.template stage<W>().items(), [&] { return body; });
    }
  }

  template <std::size_t First, std::size_t... K>
  void submit_chain(std::index_sequence<K...> /*each*/) const {
    bundle<std::index_sequence<K...>, typename work<First + K>::body...> bodies{
        {parts.template body_of<First + K>(placed, step)}...};
    const auto idle_unless_in_group = [&]<std::size_t I, class Body>(slot<I, Body>& each, std::index_sequence<I>) {
      if (First + I < group.first || First + I >= group.last) each.value.ranges[0] = {};
    };
    (idle_unless_in_group(static_cast<slot<K, typename work<First + K>::body>&>(bodies), std::index_sequence<K>{}),
     ...);
    submit_fused<First + sizeof...(K) - 1>(bodies);
  }

  template <std::size_t Last, class Bodies>
  void submit_fused(const Bodies& bodies) const {
    using pass = fused_pass<work<Last>::rank, typename work<Last>::rule_type, Bodies>;
    const auto make = [&] {
      return pass{bodies, parts.template stage<Last>().rule(), parts.template result_of<Last>(placed),
                  static_cast<total_words<typename known::template state_of<Last>>*>(totals), group.pieces};
    };
    task.set_arguments(make).submit(task, group);
  }
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
