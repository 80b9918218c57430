// Tensors of PyTorch, CuPy, JAX and NumPy as data, and data as such tensors, with no copy.
//
// It needs DLPack's header, version 1.0 or later. A copy that was included before, such as `<ATen/dlpack.h>`, serves.
// Elements are `bool`, integers, floats of 16, 32 and 64 bits, bfloat16 and complex numbers.
#pragma once

#include <sluice/complex.hpp>
#include <sluice/detail/data_traits.hpp>
#include <sluice/detail/exchange.hpp>

#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif
#ifndef DLPACK_MAJOR_VERSION
#error "sluice: <sluice/dlpack.hpp> needs DLPack 1.0 or later"
#endif

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's names
struct __half;
struct __nv_bfloat16;
// NOLINTEND(bugprone-reserved-identifier)

namespace sluice {

namespace detail {

template <class Tensor>
concept managed_tensor = std::same_as<Tensor, DLManagedTensorVersioned> || std::same_as<Tensor, DLManagedTensor>;

template <class T>
constexpr DLDataTypeCode dlpack_code() {
  if (std::same_as<T, bool>) return kDLBool;
  if (std::integral<T>) return std::is_signed_v<T> ? kDLInt : kDLUInt;
  if (std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, __half>) return kDLFloat;
#ifdef __FLT16_MAX__
  if (std::same_as<T, _Float16>) return kDLFloat;
#endif
  if (std::same_as<T, __nv_bfloat16>) return kDLBfloat;
  return (own_complex<T> || standard_complex<T>) && sizeof(T) <= 16 ? kDLComplex : kDLOpaqueHandle;
}

template <class T>
constexpr DLDataType dlpack_type() {
  static_assert(dlpack_code<T>() != kDLOpaqueHandle, "sluice: DLPack has no such element type; use x.as<T>()");
  return {.code = dlpack_code<T>(), .bits = static_cast<std::uint8_t>(8 * sizeof(T)), .lanes = 1};
}

inline void check_tensor_device(const site& at, DLDevice given, device own) {
  const DLDeviceType kind = given.device_type;
  if (!own.is_cuda() && kind != kDLCPU && kind != kDLCUDAHost) {
    reject(at, "the tensor's device has type {}, and the runtime is on the CPU, type {}", {kind, kDLCPU});
  }
  if (own.is_cuda() && kind != kDLCUDAManaged && (kind != kDLCUDA || given.device_id != own.ordinal())) {
    reject(at, "the tensor's device has type {} and id {}, and the runtime's has type {} and id {}",
           {kind, given.device_id, kDLCUDA, own.ordinal()});
  }
}

template <class T, int N, managed_tensor Tensor>
void check_tensor(const site& at, const Tensor* tensor, device own) {
  if (tensor == nullptr) reject(at, "the tensor is null");
  if constexpr (std::same_as<Tensor, DLManagedTensorVersioned>) {
    if (tensor->version.major != DLPACK_MAJOR_VERSION) {
      reject(at, "the tensor's version is {}.{}, and not {}.x",
             {tensor->version.major, tensor->version.minor, DLPACK_MAJOR_VERSION});
    }
    if (!std::is_const_v<T> && (tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0) {
      reject(at, "the tensor's flags make it read-only, so its element type must be const");
    }
  }
  const DLTensor& given = tensor->dl_tensor;
  check_tensor_device(at, given.device, own);
  constexpr DLDataType wanted = dlpack_type<std::remove_const_t<T>>();
  if (given.dtype.code != wanted.code || given.dtype.bits != wanted.bits || given.dtype.lanes != 1) {
    reject(at, "the tensor's dtype has code {}, bits {} and lanes {}, and the element type has {}, {} and 1",
           {given.dtype.code, given.dtype.bits, given.dtype.lanes, wanted.code, wanted.bits});
  }
  if (given.ndim != N) reject(at, "the tensor's ndim is {}, and the rank {}", {given.ndim, N});
  if (given.shape == nullptr) reject(at, "the tensor's shape is null");
}

template <managed_tensor Tensor>
foreign_owner owner_in(Tensor* tensor) {
  if (tensor->deleter == nullptr) return {};
  return {tensor, [](void* own) { static_cast<Tensor*>(own)->deleter(static_cast<Tensor*>(own)); }};
}

template <managed_tensor Tensor>
struct exported_tensor {
  Tensor tensor;
  index_t shape[most_dimensions];
  index_t strides[most_dimensions];
  storage_ref memory;
  region data;
  stream_handle stream;

  static void end(Tensor* tensor) {
    auto* self = static_cast<exported_tensor*>(tensor->manager_ctx);
    end_export(std::move(self->memory), self->data, self->stream);
    delete self;
  }
};

}  // namespace detail

/// A tensor's memory as a block, whose tasks follow what is now queued on `stream`. `as_buffer()` gives a buffer.
///
/// Sluice takes the tensor over, and calls its deleter when the last handle and the last task are done with it: in a
/// later `runtime::wait`, `from_dlpack` or `to_dlpack`, or else within 10 ms on a thread that no call waits for. So a
/// deleter may take Python's lock. Before the owner uses the memory again, call `to_dlpack`, `with_stream` or `wait()`.
///
/// A tensor within one that Sluice already has, or has exported, is the same data, and their tasks are ordered. If two
/// overlap otherwise and either is writable, the call throws; if only tasks still hold the first, it waits for them.
///
/// It also throws, and names the field, unless the version, device, type and rank are those asked for, and the strides
/// are those of a box in a row-major array. After any exception the tensor is still the caller's.
template <detail::element T, int N = 1, detail::managed_tensor Tensor>
[[nodiscard]] block<T, N> from_dlpack(const runtime& rt, Tensor* tensor, detail::any_stream stream = {},
                                      detail::origin where = detail::origin::here()) {
  const detail::site at{"from_dlpack", where};
  detail::core& owner = detail::peer::core_of(rt);
  detail::check_tensor<T, N>(at, tensor, detail::device_of(at, owner));
  const DLTensor& given = tensor->dl_tensor;
  index_t extents[N];
  for (int d = 0; d < N; ++d) extents[d] = given.shape[d];
  const void* first = given.data != nullptr ? static_cast<const char*>(given.data) + given.byte_offset : nullptr;
  detail::imported_array made = detail::import_array(
      at, owner, {first, N, extents, given.strides, detail::size_of<T>, alignof(T), !std::is_const_v<T>},
      detail::owner_in(tensor), stream.handle);
  return detail::peer::make<block<T, N>>(std::move(made.memory), made.offset, extents, made.strides);
}

/// The same on the default runtime.
template <detail::element T, int N = 1, detail::managed_tensor Tensor>
[[nodiscard]] block<T, N> from_dlpack(Tensor* tensor, detail::any_stream stream = {},
                                      detail::origin where = detail::origin::here()) {
  return sluice::from_dlpack<T, N>(default_runtime(), tensor, stream, where);
}

/// A buffer or a block as a tensor, which is ready for work on `stream`. On the CPU the call waits for its tasks.
///
/// The memory lasts until the tensor's deleter has been called, and the work then on `stream` has ended. So the stream
/// must outlast the tensor. Later tasks do not know of that work, unless `with_stream` or `from_dlpack` tells them.
/// `to_dlpack<DLManagedTensor>` gives the form from before version 1.0. Throws for a borrow, or if the data is spoiled.
template <detail::managed_tensor Tensor = DLManagedTensorVersioned, detail::array_data Data>
[[nodiscard]] Tensor* to_dlpack(const Data& x, detail::any_stream stream = {},
                                detail::origin where = detail::origin::here()) {
  constexpr bool is_versioned = std::same_as<Tensor, DLManagedTensorVersioned>;
  constexpr bool is_writable = !detail::read_only_data<Data>;
  static_assert(is_versioned || is_writable, "sluice: only a versioned tensor can say that it is read-only");
  const detail::site at{"to_dlpack", where};
  const detail::region data = detail::region_of(x);
  const device on = detail::device_of(at, detail::core_of(data));
  void* first = detail::begin_export(at, data, is_writable, stream.handle);
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the device is set below
  auto* made = new detail::exported_tensor<Tensor>{};
  if (data.memory != nullptr) made->memory = detail::share(data.memory);
  made->data = data;
  made->stream = stream.handle;
  for (int d = 0; d < Data::rank; ++d) {
    made->shape[d] = x.extent(d);
    made->strides[d] = x.stride(d);
  }
  made->tensor.dl_tensor = {.data = first,
                            .device = {.device_type = on.is_cuda() ? kDLCUDA : kDLCPU, .device_id = on.ordinal()},
                            .ndim = Data::rank,
                            .dtype = detail::dlpack_type<detail::value_of<Data>>(),
                            .shape = made->shape,
                            .strides = made->strides,
                            .byte_offset = 0};
  made->tensor.manager_ctx = made;
  made->tensor.deleter = &detail::exported_tensor<Tensor>::end;
  if constexpr (is_versioned) {
    made->tensor.version = {.major = DLPACK_MAJOR_VERSION, .minor = 0};
    made->tensor.flags = is_writable ? 0 : DLPACK_FLAG_BITMASK_READ_ONLY;
  }
  return &made->tensor;
}

/// Waits for the deleters that Sluice's own thread is calling, and ends that thread for good. From then on only
/// `from_dlpack`, `to_dlpack` and `runtime::wait` call the deleters that are due.
///
/// A Python extension calls this from Python's `atexit`, without Python's lock. An interpreter that ends kills each
/// thread that waits for the lock, and inside PyTorch's deleter that aborts the process. A deleter must not call it.
inline void stop_background_deleters() { detail::stop_release_thread(); }

}  // namespace sluice
