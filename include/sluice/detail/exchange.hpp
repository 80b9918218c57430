// Memory that is shared with another framework.
#pragma once

#include <sluice/detail/any_stream.hpp>
#include <sluice/detail/region.hpp>

namespace sluice::detail {

/// What keeps another framework's memory alive.
struct foreign_owner {
  void* state = nullptr;
  void (*release)(void* state) = nullptr;  ///< Null for a mere view

  void let_go() const {
    if (release != nullptr) release(state);
  }
};

struct foreign_array {
  const void* first;
  int rank;
  const index_t* extents;
  const index_t* strides;  ///< In elements; null if they are those of a buffer
  index_t element_bytes;
  index_t alignment;
  bool is_writable;
};

struct imported_array {
  storage_ref memory;
  index_t offset = 0;
  index_t strides[most_dimensions] = {};
};

/// Later tasks follow what is queued on `stream`. It takes `owner` over, unless it throws.
imported_array import_array(const site& at, core& runtime, const foreign_array& array, foreign_owner owner,
                            stream_handle stream);

/// Makes `stream` follow the tasks on the data, or on the CPU waits for them. Returns its address.
void* begin_export(const site& at, const region& data, bool is_writable, stream_handle stream);
/// Drops the handle when the work that is now on `stream` has ended. Never waits.
void end_export(storage_ref memory, const region& data, stream_handle stream) noexcept;

/// Waits for the thread that makes late releases to end. There is none from then on.
void stop_release_thread();

device device_of(const site& at, const core& runtime);

}  // namespace sluice::detail
