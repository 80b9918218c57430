// Tasks that call a function on the host.
#pragma once

#include <sluice/detail/arguments.hpp>

namespace sluice::detail {

/// Hands a stored argument to a function that is called once, and may take it over. It lasts for the call.
template <class T>
struct handover {
  static T&& get(T& value, stream_handle /*stream*/) { return std::move(value); }
};
template <class T>
struct handover<by_reference<T>> {
  static T& get(by_reference<T>& scalar, stream_handle /*stream*/) { return *scalar.target; }
};

template <bool WithStream, class F, class Bundle>
struct call;

template <bool WithStream, class F, std::size_t... I, class... T>
struct call<WithStream, F, bundle<std::index_sequence<I...>, T...>> {
  F function;
  bundle<std::index_sequence<I...>, T...> arguments;

  template <class... Leading>
  using takes = std::is_invocable<F&, Leading..., decltype(handover<T>().get(std::declval<T&>(), nullptr))...>;
  static constexpr bool is_callable = WithStream ? takes<stream_handle>::value : takes<>::value;

  /// A call takes its arguments over, so a loop can repeat it only if moving them changes nothing.
  static constexpr bool may_repeat = (std::is_trivially_move_constructible_v<T> && ...);
  /// Whether equal bytes are equal arguments.
  static constexpr bool has_plain_arguments = (std::is_trivially_copyable_v<T> && ...);

  static void run(void* bytes, [[maybe_unused]] stream_handle stream) {
    auto& self = *static_cast<call*>(bytes);
    if constexpr (WithStream) {
      static_cast<void>(
          self.function(stream, handover<T>().get(static_cast<slot<I, T>&>(self.arguments).value, stream)...));
    } else {
      static_cast<void>(self.function(handover<T>().get(static_cast<slot<I, T>&>(self.arguments).value, stream)...));
    }
  }
};

/// Drafts a call of `function`, kept as a `Kept`, and passes the draft and the call to `finish`.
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
      finish(arguments.task(),
             arguments.task().set_arguments([&] { return body{std::forward<F>(function), arguments.bind()}; }));
    } else {
      explain<body::is_callable ? misfit::none : misfit::call>();
    }
  }
}

struct submit_to_worker {
  template <class Call>
  void operator()(draft& task, Call& /*made*/) const {
    task.submit_call(&Call::run);
  }
};

struct submit_for_recording {
  template <class Call>
  void operator()(draft& task, Call& made) const {
    static_assert(Call::has_plain_arguments,
                  "sluice: a recordable call is known by the bytes of its arguments, so none of them may own memory");
    if constexpr (Call::has_plain_arguments) clear_padding(made);
    task.submit_recordable(&Call::run);
  }
};

struct run_here {
  stream_handle stream;
  template <class Call>
  void operator()(draft& task, Call& /*made*/) const {
    task.run_on(stream, &Call::run);
  }
};

}  // namespace sluice::detail
