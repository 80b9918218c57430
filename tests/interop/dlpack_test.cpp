#include <cstdlib>
#include <deque>
#include <sluice/dlpack.hpp>
#include <thread>

#include "support/gate.hpp"
#include "support/spilling.hpp"

#if SLUICE_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

namespace sluice::test {
namespace {

/// Another framework's array of ints, in the memory of a runtime of its own.
class producer {
 public:
  producer(target on, index_t size) : home_(make_runtime(on)), memory_(home_, iota(size)) {
    const buffer<std::uintptr_t> seen(home_, 1);
    note_address(memory_, seen);
    first_ = reinterpret_cast<void*>(seen.to_vector()[0]);  // NOLINT(performance-no-int-to-ptr)
  }

  /// It lasts as long as this object, whatever its deleter does.
  DLManagedTensorVersioned* tensor(std::vector<index_t> shape, std::vector<index_t> strides = {}, index_t first = 0) {
    described& made = made_.emplace_back(described{.shape = std::move(shape), .strides = std::move(strides)});
    made.tensor.version = {.major = 1, .minor = 0};
    made.tensor.manager_ctx = &deleted_;
    made.tensor.deleter = [](DLManagedTensorVersioned* self) { ++*static_cast<std::atomic<int>*>(self->manager_ctx); };
    made.tensor.dl_tensor = {.data = first_,
                             .device = {.device_type = home_.device().is_cuda() ? kDLCUDA : kDLCPU, .device_id = 0},
                             .ndim = static_cast<int>(made.shape.size()),
                             .dtype = {.code = kDLInt, .bits = 32, .lanes = 1},
                             .shape = made.shape.data(),
                             .strides = made.strides.empty() ? nullptr : made.strides.data(),
                             .byte_offset = static_cast<std::uint64_t>(first) * sizeof(int)};
    return &made.tensor;
  }

  [[nodiscard]] std::vector<int> values() const { return memory_.to_vector(); }
  [[nodiscard]] int deleted() const { return deleted_; }
  [[nodiscard]] bool gets_back(int count) const {
    for (int naps = 0; naps < 30'000 && deleted_ < count; ++naps)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return deleted_ == count;
  }

 private:
  struct described {
    std::vector<index_t> shape;
    std::vector<index_t> strides;
    DLManagedTensorVersioned tensor{};  // NOLINT(bugprone-invalid-enum-default-initialization): `tensor()` sets it
  };

  runtime home_;
  buffer<int> memory_;
  void* first_ = nullptr;
  std::deque<described> made_;
  std::atomic<int> deleted_ = 0;
};

BACKEND_TEST(dlpack, tensor_is_used_in_place_and_deleted_after_its_last_task) {
  producer theirs(on, 4);
  const gate held;
  {
    const buffer<int> x = from_dlpack<int>(rt, theirs.tensor({3}, {}, 1)).as_buffer();
    held.hold(x);
    add(x, 10);
  }
  EXPECT_EQ(rt.stats().live_bytes, 0);
  EXPECT_EQ(theirs.deleted(), 0);
  held.open();
  EXPECT_TRUE(theirs.gets_back(1));
  EXPECT_EQ(theirs.values(), (std::vector{0, 11, 12, 13}));
}

/// Exits with 0 if all is as it should be.
[[noreturn]] void stop_during_a_deleter(const runtime& rt) {
  producer theirs(target::cpu, 4);
  DLManagedTensorVersioned* slow = theirs.tensor({2});
  slow->deleter = [](DLManagedTensorVersioned* self) {
    auto& deleted = *static_cast<std::atomic<int>*>(self->manager_ctx);
    ++deleted;
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    ++deleted;
  };
  static_cast<void>(from_dlpack<int>(rt, slow));
  while (theirs.deleted() == 0) std::this_thread::yield();
  stop_background_deleters();
  if (theirs.deleted() != 2) std::_Exit(1);

  static_cast<void>(from_dlpack<int>(rt, theirs.tensor({2}, {}, 2)));
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  if (theirs.deleted() != 2) std::_Exit(2);
  while (theirs.deleted() != 3) rt.wait();
  std::_Exit(0);
}

// It is for good, and so needs a process of its own.
SLUICE_TEST_ON(dlpack, background_deleters_end_and_leave_the_rest_to_the_program, target::cpu) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(stop_during_a_deleter(rt), testing::ExitedWithCode(0), "");
}

BACKEND_TEST(dlpack, strides_make_a_block) {
  producer theirs(on, 12);
  {
    const block<int, 3> left = from_dlpack<int, 3>(rt, theirs.tensor({3, 1, 2}, {4, 99, 1}));
    const block<int, 2> right = from_dlpack<int, 2>(rt, theirs.tensor({3, 2}, {4, 1}, 2));
    const block<int, 2> none = from_dlpack<int, 2>(rt, theirs.tensor({5, 0}, {0, 0}));
    EXPECT_EQ(left.to_vector(), (std::vector{0, 1, 4, 5, 8, 9}));
    EXPECT_TRUE(none.empty());
    EXPECT_TRUE(throws([&] { static_cast<void>(right.as_buffer()); }, {"stride 4"}));
    fill(right, -1);
  }
  EXPECT_TRUE(theirs.gets_back(3));
  EXPECT_EQ(theirs.values(), (std::vector{0, 1, -1, -1, 4, 5, -1, -1, 8, 9, -1, -1}));
}

BACKEND_TEST(dlpack, bad_tensor_is_refused_by_its_field_and_stays_with_its_owner) {
  producer theirs(on, 12);
  using tensor = DLManagedTensorVersioned;
  const std::vector<std::pair<std::string, void (*)(tensor&)>> faults{
      {"version", [](tensor& t) { t.version.major = 2; }},
      {"flags", [](tensor& t) { t.flags = DLPACK_FLAG_BITMASK_READ_ONLY; }},
      {"device", [](tensor& t) { t.dl_tensor.device.device_type = kDLROCM; }},
      {"device", [](tensor& t) { t.dl_tensor.device = {.device_type = kDLCUDA, .device_id = 7}; }},
      {"dtype", [](tensor& t) { t.dl_tensor.dtype.code = kDLFloat; }},
      {"dtype", [](tensor& t) { t.dl_tensor.dtype.bits = 64; }},
      {"dtype", [](tensor& t) { t.dl_tensor.dtype.lanes = 4; }},
      {"ndim", [](tensor& t) { t.dl_tensor.ndim = 1; }},
      {"shape", [](tensor& t) { t.dl_tensor.shape = nullptr; }},
      {"shape", [](tensor& t) { t.dl_tensor.shape[1] = -1; }},
      {"strides", [](tensor& t) { std::swap(t.dl_tensor.strides[0], t.dl_tensor.strides[1]); }},
      {"strides", [](tensor& t) { t.dl_tensor.strides[0] = 0; }},
      {"strides", [](tensor& t) { t.dl_tensor.strides[0] = -4; }},
      {"strides", [](tensor& t) { t.dl_tensor.strides[0] = 3; }},
      {"strides", [](tensor& t) { t.dl_tensor.strides[0] = INT64_MAX; }},
      {"data", [](tensor& t) { t.dl_tensor.data = nullptr; }},
      {"byte_offset", [](tensor& t) { t.dl_tensor.byte_offset = 2; }}};
  for (const auto& [field, spoil] : faults) {
    tensor* given = theirs.tensor({3, 4}, {4, 1});
    spoil(*given);
    EXPECT_TRUE(throws([&] { static_cast<void>(from_dlpack<int, 2>(rt, given)); }, {"from_dlpack", field}));
  }
  EXPECT_TRUE(throws([&] { static_cast<void>(from_dlpack<int>(rt, static_cast<tensor*>(nullptr))); }, {"null"}));
  rt.wait();
  EXPECT_EQ(theirs.deleted(), 0);
}

// On a GPU an import waits until the tasks before it are issued.
SLUICE_TEST_ON(dlpack, same_memory_is_the_same_data, target::cpu, target::cuda_slow) {
  producer theirs(on, 4);
  const gate held(on);
  {
    const buffer<int> whole = from_dlpack<int>(rt, theirs.tensor({4})).as_buffer();
    fill(whole, 5);
    held.hold(whole);
  }
  std::atomic<bool> has_added = false;
  {
    const buffer<int> middle = from_dlpack<int>(rt, theirs.tensor({2}, {}, 1)).as_buffer();
    add(middle, 1);
    on_host([&] { has_added = true; }, also(middle));
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_FALSE(has_added);
  EXPECT_TRUE(held.is_shut());
  EXPECT_EQ(theirs.deleted(), 0);
  held.open();
  EXPECT_TRUE(theirs.gets_back(2));
  EXPECT_EQ(theirs.values(), (std::vector{5, 6, 6, 5}));
}

BACKEND_TEST(dlpack, owner_is_kept_beside_a_mere_view) {
  producer theirs(on, 4);
  {
    DLManagedTensorVersioned* bare = theirs.tensor({4});
    bare->deleter = nullptr;
    const block<int> first = from_dlpack<int>(rt, bare);
    const block<int> second = from_dlpack<int>(rt, theirs.tensor({4}));
    rt.wait();
    EXPECT_EQ(theirs.deleted(), 0);
  }
  EXPECT_TRUE(theirs.gets_back(1));
}

BACKEND_TEST(dlpack, partial_overlap_is_refused_or_awaited) {
  producer theirs(on, 4);
  {
    const buffer<int> front = from_dlpack<int>(rt, theirs.tensor({3})).as_buffer();
    EXPECT_TRUE(
        throws([&] { static_cast<void>(from_dlpack<const int>(rt, theirs.tensor({3}, {}, 1))); }, {"overlaps"}));
    on_host([] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }, also(front));
    fill(front, 9);
  }
  EXPECT_EQ(from_dlpack<int>(rt, theirs.tensor({3}, {}, 1)).to_vector(), (std::vector{9, 9, 3}));
  EXPECT_TRUE(theirs.gets_back(2));
}

BACKEND_TEST(dlpack, threads_import_the_same_tensor_again_and_again) {
  producer theirs(on, 8);
  std::vector<DLManagedTensorVersioned*> tensors(1200);
  for (auto*& each : tensors) each = theirs.tensor({8});
  on_threads(3, [&](int first) {
    for (auto k = static_cast<std::size_t>(first); k < tensors.size(); k += 3) {
      add(from_dlpack<int>(rt, tensors[k]).as_buffer(), 1);
      if (k % 7 == 0) rt.wait();
    }
  });
  EXPECT_TRUE(theirs.gets_back(1200));
  EXPECT_EQ(theirs.values(), iota(8, 1200));
}

BACKEND_TEST(dlpack, deleter_that_blocks_holds_up_no_wait) {
  producer theirs(on, 4);
  static std::recursive_mutex interpreter;
  static std::atomic<int> calls;
  calls = 0;
  DLManagedTensorVersioned* given = theirs.tensor({4});
  given->deleter = [](DLManagedTensorVersioned* self) {
    ++calls;
    const std::scoped_lock lock(interpreter);
    ++*static_cast<std::atomic<int>*>(self->manager_ctx);
  };
  {
    const std::scoped_lock lock(interpreter);
    fill(from_dlpack<int>(rt, given), 1);
    while (calls == 0) std::this_thread::yield();
    rt.wait();
    EXPECT_EQ(theirs.deleted(), 0);
  }
  EXPECT_TRUE(theirs.gets_back(1));
}

BACKEND_TEST(dlpack, export_describes_a_block_and_keeps_its_memory) {
  DLManagedTensorVersioned* tensor = nullptr;
  {
    const buffer<int> x(rt, iota(12));
    add(x, 100);
    tensor = to_dlpack(block<const int, 2>(x.reshape(3, 4)).block({1, 3}, {1, 4}));
  }
  const DLTensor& made = tensor->dl_tensor;
  EXPECT_EQ(std::vector(made.shape, made.shape + made.ndim), (std::vector<index_t>{2, 3}));
  EXPECT_EQ(std::vector(made.strides, made.strides + made.ndim), (std::vector<index_t>{4, 1}));
  EXPECT_EQ(made.device.device_type, on == target::cuda ? kDLCUDA : kDLCPU);
  EXPECT_EQ(tensor->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
  if (on != target::cuda) EXPECT_EQ(*static_cast<const int*>(made.data), 105);
  rt.wait();
  EXPECT_EQ(rt.stats().live_bytes, 48);
  EXPECT_EQ((from_dlpack<const int, 2>(rt, tensor).to_vector()), (std::vector{105, 106, 107, 109, 110, 111}));
  rt.wait();
}

BACKEND_TEST(dlpack, export_has_an_older_form_and_refuses_borrows_and_failures) {
  const buffer<complex<double>> z(rt, 3);
  fill(from_dlpack<complex<double>>(rt, to_dlpack<DLManagedTensor>(z)), {1, 2});
  EXPECT_EQ(z.to_vector()[2].im, 2);

  std::vector<int> own(3);
  const auto lent = borrow(rt, own);
  EXPECT_TRUE(throws([&] { static_cast<void>(to_dlpack(lent)); }, {"borrow"}));
  on_host([] { throw std::runtime_error("no luck"); }, also(z));
  EXPECT_TRUE(throws([&] { static_cast<void>(to_dlpack(z)); }, {"to_dlpack", "no luck"}));
  rt.wait();
}

BACKEND_TEST(dlpack, export_never_spills) {
  const runtime own = spilling_runtime(on);
  const buffer<int> x(own, iota(sixteenths(on, 32)));
  EXPECT_TRUE(throws([&] { static_cast<void>(to_dlpack(x)); }, {"to_dlpack", "out of memory"}));
  DLManagedTensorVersioned* tensor = to_dlpack(x.slice(sixteenths(on, 24), sixteenths(on, 8)));
  const buffer<int> ballast(own, sixteenths(on, 32));
  own.wait();
  {
    // Another runtime knows nothing of where the pieces are.
    const auto seen = borrow(rt, static_cast<const int*>(tensor->dl_tensor.data), sixteenths(on, 8));
    EXPECT_TRUE(seen.to_vector() == iota(seen.size(), static_cast<int>(sixteenths(on, 24))));
  }
  tensor->deleter(tensor);
  add(x.slice(0, sixteenths(on, 16)), 1);
  EXPECT_EQ(x.to_vector()[0], 1);
}

BACKEND_TEST(dlpack, export_leaves_room_for_earlier_tasks) {
  const runtime own = spilling_runtime(on);
  const buffer<int> x(own, sixteenths(on, 10));
  const buffer<int> y(own, sixteenths(on, 8));
  on_host([] { std::this_thread::sleep_for(std::chrono::milliseconds(50)); }, also(x.slice(0, 1)));
  add(x, 1);
  DLManagedTensorVersioned* tensor = to_dlpack(y);
  EXPECT_EQ(x.to_vector().back(), 1);
  tensor->deleter(tensor);
}

SLUICE_TEST_ON(dlpack, export_fails_in_a_body_that_holds_the_room, target::cpu, target::cuda) {
  const runtime own = spilling_runtime(on);
  const buffer<int> x(own, sixteenths(on, 10));
  const buffer<int> y(own, sixteenths(on, 8));
  const auto body = [&] { EXPECT_TRUE(throws([&] { static_cast<void>(to_dlpack(y)); }, {"out of memory"})); };
  own.wait();
  on == target::cpu ? on_host(body, also(x)) : on_stream([&](detail::stream_handle /*stream*/) { body(); }, also(x));
  own.wait();
}

#if SLUICE_HAS_CUDA
/// Holds a stream until it is opened.
struct stream_gate {
  explicit stream_gate(cudaStream_t stream) {
    const auto pass = [](void* own) { (*static_cast<std::function<void()>*>(own))(); };
    EXPECT_EQ(cudaLaunchHostFunc(stream, pass, &passage), cudaSuccess);
  }

  gate inner;
  std::function<void()> passage = inner.passage();
};

GPU_TEST(dlpack, is_in_stream_order_both_ways) {
  producer theirs(on, 4);
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  const std::shared_ptr<int[]> seen = make_pinned_ints(4);
  buffer<int> y(rt, 4);
  DLManagedTensorVersioned* given = theirs.tensor({4});
  const stream_gate before(stream);
  cudaMemsetAsync(given->dl_tensor.data, 0, 4 * sizeof(int), stream);
  assign_plus(y, from_dlpack<int>(rt, given, stream).as_buffer(), 7);
  DLManagedTensorVersioned* result = to_dlpack(std::exchange(y, {}), stream);
  cudaMemcpyAsync(seen.get(), result->dl_tensor.data, 4 * sizeof(int), cudaMemcpyDefault, stream);
  const stream_gate after(stream);
  result->deleter(result);
  EXPECT_TRUE(before.inner.is_shut());

  before.inner.open();
  rt.wait();
  EXPECT_EQ(rt.stats().live_bytes, 16);
  after.inner.open();
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  EXPECT_EQ(std::vector(seen.get(), seen.get() + 4), std::vector<int>(4, 7));
  while (rt.stats().live_bytes != 0) std::this_thread::yield();
  EXPECT_TRUE(theirs.gets_back(1));
  cudaStreamDestroy(stream);
}
#endif

}  // namespace
}  // namespace sluice::test
