// Fails each call that builds or launches a graph, or makes or runs an FFT plan. The linker sends the
// library's calls here.
#include <algorithm>
#include <mutex>

#include "stress/features.hpp"
#include "support/gate.hpp"

#if SLUICE_HAS_CUDA
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#include <cufft.h>
#endif
#if SLUICE_HAS_FFTW
#include <fftw3.h>
#endif

namespace sluice::test {
namespace {

/// The call that is to fail: the one after so many of that name.
class planned_failure {
 public:
  void plan(std::string name, int calls_before) {
    const std::scoped_lock lock(mutex_);
    name_ = std::move(name);
    calls_before_ = calls_before;
  }
  bool strikes(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    return name == name_ && calls_before_-- == 0;
  }
  /// Calls off what was planned.
  bool has_struck() {
    const std::scoped_lock lock(mutex_);
    name_.clear();
    return calls_before_ < 0;
  }

 private:
  std::mutex mutex_;
  std::string name_;
  int calls_before_ = 0;
};

planned_failure next_failure;

/// Runs each feature three times, so that a kept graph or plan is used again. Says whether none threw.
bool run_features(const runtime& rt, std::initializer_list<std::string_view> names) {
  bool is_whole = true;
  for (const feature& each : features()) {
    if (std::ranges::find(names, each.name) == names.end()) continue;
    std::vector<int> expected = iota(100);
    const buffer<int> x(rt, expected);
    const gate held;
    held.hold(x);
    for (int round = 0; round < 3; ++round) {
      each.submit(rt, x, 79);
      each.expect(expected, 79);
    }
    held.open();
    try {
      EXPECT_TRUE(x.to_vector() == expected) << each.name;
    } catch (const error& thrown) {
      EXPECT_NE(std::string(thrown.what()).find("features.cpp:"), std::string::npos) << thrown.what();
      is_whole = false;
    }
  }
  return is_whole;
}

[[maybe_unused]] void fail_each(target on, std::initializer_list<const char*> calls,
                                std::initializer_list<std::string_view> names) {
  for (const char* call : calls) {
    // The first few, and then ever fewer: a graph has hundreds of like nodes.
    for (int before = 0;; before += 1 + before / 4) {
      SCOPED_TRACE(testing::Message() << call << ", after " << before);
      const runtime rt = make_runtime(on, {.lanes = 1, .shuffle = 1});
      const error_log quiet(rt);
      next_failure.plan(call, before);
      run_features(rt, names);
      static_cast<void>(throws([&] { rt.wait(); }, {}));
      const bool has_struck = next_failure.has_struck();
      EXPECT_TRUE(run_features(rt, names));
      rt.wait();
      EXPECT_EQ(rt.stats().live_bytes, 0);
      EXPECT_TRUE(has_struck || before > 0) << "the call is never made";
      if (!has_struck) break;
    }
  }
}

#if SLUICE_HAS_FFTW
SLUICE_TEST_ON(library_faults, in_fftw_give_an_error_and_the_next_call_works, target::cpu, target::staged) {
  fail_each(on, {"fftw_plan_guru64_dft"}, {"transforms"});
}
#endif

#if SLUICE_HAS_CUDA
#if CUDART_VERSION >= 13000
#define SLUICE_V2 ""
#define SLUICE_WITH_EDGES(name) name
#else
#define SLUICE_V2 "_v2"
#define SLUICE_WITH_EDGES(name) name##_v2
#endif

GPU_TEST(library_faults, in_graphs_give_an_error_or_the_right_result) {
  fail_each(
      on,
      {"cudaGraphCreate", "cuGraphAddKernelNode", "cudaGraphAddDependencies" SLUICE_V2, "cudaGraphAddNode" SLUICE_V2,
       "cudaGraphConditionalHandleCreate", "cudaGraphInstantiate", "cuGraphExecKernelNodeSetParams", "cudaGraphLaunch"},
      {"plain loops", "repeat_until"});
}
#endif

#if SLUICE_HAS_CUDA && SLUICE_HAS_FFTW
GPU_TEST(library_faults, in_cufft_give_an_error_and_the_next_call_works) {
  fail_each(on, {"cufftCreate", "cufftMakePlanMany64", "cudaStreamSynchronize", "cufftSetStream", "cufftExecZ2Z"},
            {"transforms"});
}
#endif

}  // namespace
}  // namespace sluice::test

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses, misc-use-internal-linkage): the linker's names
#define SLUICE_FAILING(name, failure, parameters, arguments)                                \
  extern "C" decltype(name) __real_##name;                                                  \
  extern "C" decltype(std::function(&name))::result_type __wrap_##name parameters {         \
    return sluice::test::next_failure.strikes(#name) ? (failure) : __real_##name arguments; \
  }

#if SLUICE_HAS_FFTW
SLUICE_FAILING(fftw_plan_guru64_dft, nullptr,
               (int a, const fftw_iodim64* b, int c, const fftw_iodim64* d, fftw_complex* e, fftw_complex* f, int g,
                unsigned h),
               (a, b, c, d, e, f, g, h))
#endif

#if SLUICE_HAS_CUDA
#define SLUICE_FAILING_CUDA(name, parameters, arguments) \
  SLUICE_FAILING(name, cudaErrorMemoryAllocation, parameters, arguments)
SLUICE_FAILING_CUDA(cudaGraphCreate, (cudaGraph_t * a, unsigned b), (a, b))
SLUICE_FAILING_CUDA(SLUICE_WITH_EDGES(cudaGraphAddDependencies),
                    (cudaGraph_t a, const cudaGraphNode_t* b, const cudaGraphNode_t* c, const cudaGraphEdgeData* d,
                     size_t e),
                    (a, b, c, d, e))
SLUICE_FAILING_CUDA(SLUICE_WITH_EDGES(cudaGraphAddNode),
                    (cudaGraphNode_t * a, cudaGraph_t b, const cudaGraphNode_t* c, const cudaGraphEdgeData* d, size_t e,
                     cudaGraphNodeParams* f),
                    (a, b, c, d, e, f))
SLUICE_FAILING_CUDA(cudaGraphConditionalHandleCreate,
                    (cudaGraphConditionalHandle * a, cudaGraph_t b, unsigned c, unsigned d), (a, b, c, d))
SLUICE_FAILING_CUDA(cudaGraphInstantiate, (cudaGraphExec_t * a, cudaGraph_t b, unsigned long long c), (a, b, c))
SLUICE_FAILING_CUDA(cudaGraphLaunch, (cudaGraphExec_t a, cudaStream_t b), (a, b))

namespace {

/// The driver's calls are looked up at run time, so their stand-ins are handed out then.
template <class... Parameters>
void stand_in_for(const char* name, CUresult (**found)(Parameters...)) {
  static const auto real = *found;
  static const std::string own_name = name;
  *found = [](Parameters... arguments) {
    return sluice::test::next_failure.strikes(own_name) ? CUDA_ERROR_OUT_OF_MEMORY : real(arguments...);
  };
}

cudaError_t with_stand_in(cudaError_t status, const char* name, void** found) {
  if (status != cudaSuccess || *found == nullptr) return status;
  if (name == std::string_view("cuGraphAddKernelNode")) {
    stand_in_for(name, reinterpret_cast<PFN_cuGraphAddKernelNode_v12000*>(found));
  } else if (name == std::string_view("cuGraphExecKernelNodeSetParams")) {
    stand_in_for(name, reinterpret_cast<PFN_cuGraphExecKernelNodeSetParams_v12000*>(found));
  }
  return status;
}

}  // namespace

#if CUDART_VERSION >= 12050
extern "C" decltype(cudaGetDriverEntryPointByVersion) __real_cudaGetDriverEntryPointByVersion;
extern "C" cudaError_t __wrap_cudaGetDriverEntryPointByVersion(const char* name, void** found, unsigned version,
                                                               unsigned long long flags,
                                                               cudaDriverEntryPointQueryResult* result) {
  return with_stand_in(__real_cudaGetDriverEntryPointByVersion(name, found, version, flags, result), name, found);
}
#else
extern "C" decltype(cudaGetDriverEntryPoint) __real_cudaGetDriverEntryPoint;
extern "C" cudaError_t __wrap_cudaGetDriverEntryPoint(const char* name, void** found, unsigned long long flags,
                                                      cudaDriverEntryPointQueryResult* result) {
  return with_stand_in(__real_cudaGetDriverEntryPoint(name, found, flags, result), name, found);
}
#endif
#endif

#if SLUICE_HAS_CUDA && SLUICE_HAS_FFTW
SLUICE_FAILING(cufftCreate, CUFFT_ALLOC_FAILED, (cufftHandle * a), (a))
SLUICE_FAILING(cufftMakePlanMany64, CUFFT_ALLOC_FAILED,
               (cufftHandle a, int b, long long* c, long long* d, long long e, long long f, long long* g, long long h,
                long long i, cufftType j, long long k, size_t* l),
               (a, b, c, d, e, f, g, h, i, j, k, l))
SLUICE_FAILING(cufftSetStream, CUFFT_INTERNAL_ERROR, (cufftHandle a, cudaStream_t b), (a, b))
SLUICE_FAILING(cufftExecZ2Z, CUFFT_EXEC_FAILED, (cufftHandle a, cufftDoubleComplex* b, cufftDoubleComplex* c, int d),
               (a, b, c, d))

// Only planning waits for the default stream. The back end's own waits fail in fault_test.cpp.
extern "C" decltype(cudaStreamSynchronize) __real_cudaStreamSynchronize;
extern "C" cudaError_t __wrap_cudaStreamSynchronize(cudaStream_t stream) {
  const bool fails = stream == cudaStreamLegacy && sluice::test::next_failure.strikes("cudaStreamSynchronize");
  return fails ? cudaErrorMemoryAllocation : __real_cudaStreamSynchronize(stream);
}
#endif
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses, misc-use-internal-linkage)
