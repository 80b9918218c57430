// Objects of which each lane has its own, such as a library's handle.
#pragma once

#include <memory>
#include <sluice/stream.hpp>

namespace sluice {

namespace detail {

struct kept_object;
struct lane_slot;

/// Recipes with the same `make` and `identity` share their objects.
struct lane_recipe {
  void* (*make)(void* state) = nullptr;
  void (*destroy)(void* object) = nullptr;
  std::uintptr_t identity = 0;
  std::shared_ptr<void> state{};
};

lane_slot& find_lane_slot(core& owner, const lane_recipe& recipe);

/// Keeps an object of the running call's lane from other calls.
class lane_lease {
 public:
  lane_lease() = default;
  lane_lease(const lane_lease&) = delete;
  lane_lease& operator=(const lane_lease&) = delete;
  ~lane_lease();

  /// Makes it, if need be.
  void* take(lane_slot& slot);

 private:
  kept_object* held_ = nullptr;
};

template <class T>
void destroy_lane_object(void* object) {
  delete static_cast<T*>(object);
}

/// A lane argument in a task.
template <lane_argument Argument>
struct lane_object {
  lane_slot* slot;
};

template <lane_argument Argument>
struct handover<lane_object<Argument>> {
  lane_lease lease;
  typename Argument::lane_parameter get(lane_object<Argument> stored, stream_handle stream) {
    return Argument::ready(lease.take(*stored.slot), stream);
  }
};

template <callee To, class P, lane_argument A>
struct binding<To, P, A> {
  using argument = std::remove_cvref_t<A>;
  using stored = lane_object<argument>;
  static constexpr int uses = 0;

  static constexpr misfit fit() {
    const bool converts = std::is_convertible_v<typename argument::lane_parameter, P>;
    return To == callee::stream_function && converts ? misfit::none : misfit::lane_object;
  }
  static stored bind(const argument& given, const use_resolver& pass, const site& /*at*/) {
    return {&find_lane_slot(*pass.owner, given.recipe())};
  }
};

/// Owns a library's handle, and readies it for a stream.
template <class T>
concept library_state = std::default_initializable<T> && requires(T& state, stream_handle stream) { state.on(stream); };

/// The argument that stands for such a handle.
template <library_state State>
struct library_handle {
  using lane_parameter = decltype(std::declval<State&>().on(nullptr));

  static lane_parameter ready(void* object, stream_handle stream) { return static_cast<State*>(object)->on(stream); }
  static lane_recipe recipe() {
    return {.make = [](void* /*state*/) -> void* { return new State(); }, .destroy = &destroy_lane_object<State>};
  }
};

template <class T>
class lane_local {
 public:
  using lane_parameter = T&;

  template <std::invocable Make>
  lane_local(std::in_place_t /*tag*/, Make make)
      : recipe_{.make = [](void* state) -> void* { return new T((*static_cast<Make*>(state))()); },
                .destroy = &destroy_lane_object<T>} {
    if constexpr (std::is_pointer_v<Make>) recipe_.identity = reinterpret_cast<std::uintptr_t>(make);
    recipe_.state = std::make_shared<Make>(std::move(make));
    if constexpr (std::is_class_v<Make> && !std::is_empty_v<Make>) {
      recipe_.identity = reinterpret_cast<std::uintptr_t>(recipe_.state.get());
    }
  }

  static T& ready(void* object, stream_handle /*stream*/) { return *static_cast<T*>(object); }
  [[nodiscard]] const lane_recipe& recipe() const { return recipe_; }

 private:
  lane_recipe recipe_;
};

}  // namespace detail

/// An argument of `on_stream` or `with_stream`: the function gets a `T&` to the object of the lane that it runs on.
///
/// No other call uses that object meanwhile, and work that was queued with it before comes first. So it needs no token,
/// and calls on different lanes overlap. `make()` gives a lane's object on first use, with the runtime's GPU current,
/// and never runs beside itself. If it throws, that task fails, and the next tries again.
///
/// Copies of the result share their objects, and so do all results for one `make` that captures nothing. One that
/// captures gets new objects each time, so keep its result. Objects are destroyed with the runtime, but not after a
/// `cudaDeviceReset` or as the process ends. Neither they nor `make` may hold data or a runtime: use `stream_scratch`.
template <class T, std::invocable Make>
  requires std::same_as<std::invoke_result_t<Make&>, T> || std::constructible_from<T, std::invoke_result_t<Make&>>
[[nodiscard]] detail::lane_local<T> per_lane(Make make) {
  return {std::in_place, std::move(make)};
}

/// The same with objects that are made as `T()`.
template <std::default_initializable T>
[[nodiscard]] detail::lane_local<T> per_lane() {
  return sluice::per_lane<T>([] { return T(); });
}

}  // namespace sluice
