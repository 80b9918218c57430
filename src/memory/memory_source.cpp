#include "memory/memory_source.hpp"

#include "base/site.hpp"
#include "process/modules.hpp"

namespace sluice::detail {

namespace {

class backend_memory final : public memory_source {
 public:
  backend_memory(backend& device, memory_kind kind) : device_(device), kind_(kind) {}

  void* obtain(index_t bytes) override { return device_.allocate(kind_, bytes); }
  void surrender(const memory_block& memory) noexcept override { device_.free(kind_, memory.address, memory.bytes); }
  void trim() noexcept override {
    if (kind_ == memory_kind::device) device_.trim();
  }

 private:
  backend& device_;
  memory_kind kind_;
};

}  // namespace

class callers_memory final : public memory_source {
 public:
  callers_memory(backend& device, memory_resource resource) : device_(device), resource_(std::move(resource)) {
    keep_loaded(reinterpret_cast<const void*>(resource_.calls_.allocate));
  }

  void* obtain(index_t bytes) override {
    const memory_block made{.address = allocate(bytes), .bytes = bytes};
    if (made.address == nullptr) return nullptr;
    try {
      check(made);
      // The resource may have ordered the stream after the memory's last user.
      device_.await_allocation_stream();
    } catch (...) {
      surrender(made);
      throw;
    }
    return made.address;
  }

  void surrender(const memory_block& memory) noexcept override {
    try {
      call([&](stream_handle stream) {
        resource_.calls_.deallocate(resource_.handle_, stream, memory.address, static_cast<std::size_t>(memory.bytes));
      });
    } catch (...) {
      return;  // The device was reset, or the resource keeps the block
    }
  }

  [[nodiscard]] bool is_shared() const override { return true; }

 private:
  void call(const std::function<void(stream_handle)>& work) {
    const std::scoped_lock one_at_a_time(mutex_);
    device_.with_allocation_stream(work);
  }

  void* allocate(index_t bytes) {
    void* address = nullptr;
    try {
      call([&](stream_handle stream) {
        address = resource_.calls_.allocate(resource_.handle_, stream, static_cast<std::size_t>(bytes));
      });
    } catch (const std::bad_alloc&) {
      return nullptr;
    } catch (...) {
      throw error("the runtime's memory resource failed: " + current_cause());
    }
    return address;
  }

  void check(const memory_block& made) const {
    if (reinterpret_cast<std::uintptr_t>(made.address) % resource_alignment != 0) {
      throw error("the runtime's memory resource gave memory that is not aligned to 256 bytes");
    }
    if (device_.classify(made.address, made.bytes) == memory_kind::pageable && device_.traits().device.is_cuda()) {
      throw error("the runtime's memory resource gave host memory, which the GPU cannot use");
    }
  }

  backend& device_;
  memory_resource resource_;
  std::mutex mutex_;
};

std::unique_ptr<memory_source> own_memory(backend& device, memory_kind kind) {
  return std::make_unique<backend_memory>(device, kind);
}

std::unique_ptr<memory_source> memory_from(backend& device, memory_resource resource) {
  return std::make_unique<callers_memory>(device, std::move(resource));
}

}  // namespace sluice::detail
