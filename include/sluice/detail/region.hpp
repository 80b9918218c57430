// The untyped memory under buffers, scalars and tokens, and what can be done with it.
#pragma once

#include <sluice/detail/box_layout.hpp>
#include <sluice/detail/site.hpp>
#include <sluice/runtime.hpp>
#include <utility>

namespace sluice::detail {

struct storage;

void retain(storage* memory) noexcept;
void release(storage* memory) noexcept;

/// Bytes of one allocation. Owns nothing.
struct region {
  storage* memory = nullptr;
  index_t offset = 0;
  index_t bytes = 0;  ///< Of a box: those in its runs
  box_layout layout{};

  [[nodiscard]] bool is_box() const { return layout.run != 0; }
};

/// A share in the ownership of an allocation.
class storage_ref {
 public:
  storage_ref() = default;
  explicit storage_ref(storage* adopted) : memory_(adopted) {}
  storage_ref(const storage_ref& other) noexcept : memory_(other.memory_) {
    if (memory_ != nullptr) retain(memory_);
  }
  storage_ref(storage_ref&& other) noexcept : memory_(std::exchange(other.memory_, nullptr)) {}
  storage_ref& operator=(storage_ref other) noexcept {
    std::swap(memory_, other.memory_);
    return *this;
  }
  ~storage_ref() {
    if (memory_ != nullptr) release(memory_);
  }

  [[nodiscard]] storage* get() const { return memory_; }

 private:
  storage* memory_ = nullptr;
};

inline storage_ref share(storage* memory) {
  retain(memory);
  return storage_ref(memory);
}

/// Sluice's way in to the private parts of its public types.
struct peer {
  static core& core_of(const runtime& rt) { return *rt.core_; }
  static runtime adopt(core* engine) { return runtime(engine); }

  template <class Data>
  static region region_of(const Data& data) {
    return data.bytes();
  }

  template <class Made, class... Parts>
  static Made make(Parts&&... parts) {
    return Made(peer{}, std::forward<Parts>(parts)...);
  }
};

/// The runtime that owns `data`; the default one if `data` has no allocation.
core& core_of(const region& data);

bool is_gpu(const core& owner);

storage_ref allocate(const site& at, core& owner, index_t bytes);
storage_ref allocate_copy(const site& at, core& owner, const void* from, index_t bytes);
storage_ref allocate_token(core& owner);

void copy_bytes(const site& at, const region& from, const region& to);
/// Takes the bytes at `from` before it returns.
void upload_bytes(const site& at, const void* from, const region& to);
void fill_bytes(const site& at, const region& to, const void* pattern, index_t pattern_bytes);

/// Waits for the tasks that write `from`, which is no box, and copies it out.
void read_bytes(const site& at, const region& from, void* to);
/// Waits for the tasks that use `data`, and hands borrowed memory back.
void wait_for(const site& at, const region& data);
/// Whether all tasks that write any part of the allocation have ended.
bool is_ready(const site& at, const region& data);

void check_alignment(const site& at, const region& data, index_t alignment);
/// Tasks run their items in any order, so an output may not overlap an input, unless it is `in_place`.
void check_apart(const site& at, const region& input, const region& output, bool in_place = false);

/// What can live in device memory: its bytes are its value.
template <class T>
concept element = std::is_object_v<T> && !std::is_array_v<T> && !std::is_volatile_v<T> &&
                  std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T> && alignof(T) <= 256;

}  // namespace sluice::detail
