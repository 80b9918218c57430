// Tasks that call a function on the host.
#pragma once

#include <sluice/detail/arguments.hpp>

namespace sluice::detail {

template <bool WithStream, class F, class Bundle>
struct call;

template <bool WithStream, class F, std::size_t... I, class... T>
struct call<WithStream, F, bundle<std::index_sequence<I...>, T...>> {
  F function;
  bundle<std::index_sequence<I...>, T...> arguments;

  template <class... Leading>
  using takes = std::is_invocable<F&, Leading..., decltype(as_last_argument(std::declval<T&>()))...>;
  static constexpr bool is_callable = WithStream ? takes<stream_handle>::value : takes<>::value;

  /// A call takes its arguments over, so a loop can repeat it only if moving them changes nothing.
  static constexpr bool may_repeat = (std::is_trivially_move_constructible_v<T> && ...);

  static void run(void* bytes, [[maybe_unused]] stream_handle stream) {
    auto& self = *static_cast<call*>(bytes);
    if constexpr (WithStream) {
      static_cast<void>(self.function(stream, as_last_argument(static_cast<slot<I, T>&>(self.arguments).value)...));
    } else {
      static_cast<void>(self.function(as_last_argument(static_cast<slot<I, T>&>(self.arguments).value)...));
    }
  }
};

/// Drafts a call of `function`, kept as a `Kept`, and passes the draft and its body to `finish`.
template <callee To, bool WithStream, class Kept, class Finish, class F, class... A>
void draft_call(const site& at, const Finish& finish, F&& function, A&&... given) {
  using list = argument_list<To, parameters_of<F>, WithStream ? 1 : 0, A...>;
  list::check();
  if constexpr (list::fits) {
    list arguments(at, To == callee::host_function ? task_kind::host_call : task_kind::stream_call,
                   std::forward<A>(given)...);
    using body = call<WithStream, Kept, decltype(arguments.bind())>;
    if constexpr (body::is_callable) {
      if (!body::may_repeat && WithStream && arguments.task().is_recorded()) {
        reject(at, "in the body of a repeat_until, an argument cannot own memory; capture it in the function");
      }
      arguments.task().set_arguments([&] { return body{std::forward<F>(function), arguments.bind()}; });
      finish(arguments.task(), &body::run);
    } else {
      explain<body::is_callable ? misfit::none : misfit::call>();
    }
  }
}

struct submit_to_worker {
  void operator()(draft& task, call_body body) const { task.submit_call(body); }
};

struct run_here {
  stream_handle stream;
  void operator()(draft& task, call_body body) const { task.run_on(stream, body); }
};

}  // namespace sluice::detail
