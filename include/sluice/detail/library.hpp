// What the headers for NVIDIA's libraries share.
#pragma once

#include <sluice/per_lane.hpp>
#include <string>

namespace sluice::detail {

/// All of them call success 0.
template <class Status>
  requires std::is_enum_v<Status>
void check_status(Status status, const char* call) {
  if (status != Status{})
    throw error(std::string(call) + " returned status " + std::to_string(static_cast<int>(status)));
}

template <auto Destroy>
struct handle_destroyer {
  template <class T>
  void operator()(T* handle) const {
    static_cast<void>(Destroy(handle));
  }
};

template <class Handle, auto Destroy>
using owned_handle = std::unique_ptr<std::remove_pointer_t<Handle>, handle_destroyer<Destroy>>;

template <class Handle, class Status>
Handle created_by(Status (*create)(Handle*), const char* call) {
  Handle made = nullptr;
  check_status(create(&made), call);
  return made;
}

}  // namespace sluice::detail
