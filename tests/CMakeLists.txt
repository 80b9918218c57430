find_package(GTest REQUIRED)
include(GoogleTest)

# A test of a command's status and output. Further arguments before COMMAND go to its environment.
function(sluice_expect name status pattern)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "COMMAND")
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expect ${status} "${pattern}" ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120 ENVIRONMENT "${arg_UNPARSED_ARGUMENTS}")
endfunction()

# The same for a command that runs as so many MPI ranks.
function(sluice_expect_ranks name count status pattern)
  cmake_parse_arguments(PARSE_ARGV 4 arg "" "" "COMMAND")
  sluice_expect(${name} ${status} "${pattern}" ${arg_UNPARSED_ARGUMENTS} MPIRUN=${MPIEXEC_EXECUTABLE}
                COMMAND ${PROJECT_SOURCE_DIR}/scripts/ranks ${count} ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES PROCESSORS ${count} TIMEOUT 300)
endfunction()

add_library(test_kernels STATIC)
sluice_portable_sources(test_kernels support/kernels.cpp)
target_include_directories(test_kernels PUBLIC .)
target_link_libraries(test_kernels PUBLIC sluice::sluice)
sluice_warnings(test_kernels)

add_library(test_harness STATIC support/harness.cpp)
target_include_directories(test_harness PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_harness PUBLIC test_kernels GTest::gtest_main)
# Optimising the tests themselves would take longer than running them. With AddressSanitizer's checks, even -Og does.
set(optimisation -Og)
if(CMAKE_CXX_FLAGS MATCHES -fsanitize=address)
  set(optimisation -O0)
endif()
target_compile_options(test_harness PUBLIC $<$<COMPILE_LANGUAGE:CXX>:${optimisation} -Wno-dangling-else>)
sluice_warnings(test_harness)

# A program of the back-end suite. KERNELS have tasks for both back ends, and GPU needs CUDA.
function(sluice_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PLAIN;KERNELS;GPU")
  sluice_executable(${name} ${arg_KERNELS})
  target_sources(${name} PRIVATE ${arg_PLAIN})
  target_link_libraries(${name} PRIVATE test_harness)
  if(SLUICE_CUDA)
    target_sources(${name} PRIVATE ${arg_GPU})
    target_link_libraries(${name} PRIVATE CUDA::cublas)
  endif()
  # These watch the free memory of the whole GPU, which other tests would change, or count replays, which
  # stop while other processes' turns on the GPU make them look long.
  string(JOIN : alone cuda/memory.comes_from_* cuda/fft_plans.are_bounded_* cuda/mixed_load.* cuda/replay.* cuda/chains.*
         cuda/recordable.* cuda/round_trip.* cuda/spill.*replay* cuda/report.*replay* cuda/report.*loop*)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST TEST_FILTER -${alone} PROPERTIES TIMEOUT 300)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST TEST_FILTER ${alone} PROPERTIES TIMEOUT 300 RUN_SERIAL ON)
endfunction()

sluice_suite(sluice_tests
  PLAIN borrow_test.cpp box_tiling_test.cpp data_test.cpp errors_test.cpp feature_test.cpp history_test.cpp
        host_test.cpp lifetime_test.cpp nesting_test.cpp ordering_test.cpp scale_test.cpp schedule_test.cpp schedule_loops_test.cpp
        task_record_test.cpp
  KERNELS for_each_test.cpp
  GPU cuda_test.cu)
sluice_suite(loop_tests
  PLAIN loops/random_loops_test.cpp loops/replay_test.cpp loops/round_trip_test.cpp loops/until_test.cpp
  GPU loops/chains_test.cu loops/cuda_test.cu)

sluice_suite(block_tests PLAIN blocks/tracking_test.cpp KERNELS blocks/block_test.cpp blocks/random_test.cpp)
sluice_suite(call_tests PLAIN calls/schedule_test.cpp calls/workers_test.cpp GPU calls/libraries_test.cu calls/recordable_test.cu)
if(SLUICE_CUDA)
  target_link_libraries(call_tests PRIVATE CUDA::cusolver CUDA::cusparse)
endif()
sluice_suite(iterate_tests
  KERNELS iterate/choice_test.cpp iterate/iterate_test.cpp iterate/local_test.cpp iterate/plan_test.cpp
          iterate/reduce_test.cpp iterate/stencil_test.cpp)
# Two compilations of one formula give the same bits only if neither fuses its multiplications and additions.
target_compile_options(iterate_tests PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off> "$<$<COMPILE_LANGUAGE:CUDA>:-fmad=false;-Xcompiler=-ffp-contract=off>")
sluice_suite(interop_tests
  PLAIN interop/cgroup_test.cpp interop/memory_resource_test.cpp interop/thread_pool_test.cpp
  KERNELS interop/complex_test.cpp
  GPU interop/capabilities_test.cu interop/cuda_types_test.cu)
# In CUDA 12.4, cuda::stream_ref needs this.
target_compile_definitions(interop_tests PRIVATE LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE)
if(dlpack_FOUND)
  target_sources(interop_tests PRIVATE interop/dlpack_test.cpp)
  target_link_libraries(interop_tests PRIVATE sluice_dlpack)
  target_compile_definitions(interop_tests PRIVATE SLUICE_HAS_CUDA=$<BOOL:${SLUICE_CUDA}>)
else()
  sluice_expect(dlpack 0 "" COMMAND sh -c "echo 'skipped: it needs DLPack 1.0' && exit 77")
endif()
sluice_suite(spill_tests PLAIN spill/across_test.cpp spill/residency_test.cpp spill/spill_test.cpp KERNELS spill/kernels_test.cpp)
sluice_suite(pipeline_tests PLAIN pipeline_test.cpp)
if(TARGET sluice::fft)
  sluice_suite(fft_tests PLAIN fft/accuracy_test.cpp fft/plans_test.cpp fft/report_test.cpp
                         GPU fft/late_plan_test.cpp)
  target_link_libraries(fft_tests PRIVATE sluice::fft)
  if(SLUICE_CUDA)
    target_link_options(fft_tests PRIVATE LINKER:--wrap=cufftMakePlanMany64)
  endif()
  target_compile_definitions(fft_tests PRIVATE SLUICE_HAS_FFTW=$<BOOL:${SLUICE_FFTW}>)

  add_executable(fft_before_main fft/before_main.cpp)
  target_link_libraries(fft_before_main PRIVATE sluice::fft test_kernels)
  sluice_warnings(fft_before_main)
  sluice_expect(cuda/fft.before_main 0 "^reached 1000$" SLUICE_DEVICE=cuda STARTS_EARLY=1
                COMMAND $<TARGET_FILE:fft_before_main> run gpu)
  if(SLUICE_FFTW)
    sluice_expect(cpu/fft.before_main 0 "^reached 1000$" SLUICE_DEVICE=cpu STARTS_EARLY=1
                  COMMAND $<TARGET_FILE:fft_before_main> run)
  endif()
endif()

sluice_executable(scenarios process/scenarios.cpp)
target_link_libraries(scenarios PRIVATE test_kernels)
add_executable(guest process/guest.cpp)
target_link_libraries(guest PRIVATE test_kernels)
sluice_warnings(guest)
set(run $<TARGET_FILE:scenarios>)
set(guest $<TARGET_FILE:guest>)
foreach(device cpu cuda)
  set(needs_gpu "")
  if(device STREQUAL cuda)
    set(needs_gpu gpu)
  endif()
  foreach(scenario return exit exit_in_task statics fork idle)
    sluice_expect(${device}/process.${scenario} 0 "^reached 1000$" SLUICE_DEVICE=${device} COMMAND ${run} ${scenario} ${needs_gpu})
  endforeach()
  sluice_expect(${device}/process.before_main 0 "^reached 1000$" SLUICE_DEVICE=${device} STARTS_EARLY=1
                COMMAND ${run} before_main ${needs_gpu})
  sluice_expect(${device}/process.unseen 0 "^sluice: on_host at .* failed: no luck$" SLUICE_DEVICE=${device} COMMAND ${run} unseen ${needs_gpu})
  sluice_expect(${device}/process.signals 0 "^got them all$" SLUICE_DEVICE=${device} COMMAND ${guest} signals ${needs_gpu})
  sluice_expect(${device}/process.exit_across_runtimes 0 "^reached the end$" SLUICE_DEVICE=${device}
                COMMAND ${guest} exit_across_runtimes ${needs_gpu})
  sluice_expect(${device}/process.exit_while_fed 0 "^reached the end$" SLUICE_DEVICE=${device}
                COMMAND ${guest} exit_while_fed ${needs_gpu})
  # A sanitizer's allocator ends the process where `new` would fail.
  foreach(scenario tasks_fill_memory tasks_fill_memory_later program_fills_memory slices_fill_memory
                   long_slices_fill_memory edges_fill_memory)
    sluice_expect(${device}/process.${scenario} 0 "(out of host memory|bad_alloc).*all ran(, then 1000)?$" SLUICE_DEVICE=${device}
                  COMMAND ${guest} ${scenario} ${needs_gpu})
    set_tests_properties(${device}/process.${scenario} PROPERTIES LABELS huge)
  endforeach()
endforeach()
# In the child of a fork, the leak checker misses the parent's threads and says so.
set_property(TEST cpu/process.fork APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
sluice_expect(cuda/process.reset 0 "^reached 1000$" SLUICE_DEVICE=cuda:0 COMMAND ${run} reset gpu)
sluice_expect(cuda/process.trap 0 "^reached 2000$" SLUICE_DEVICE=cuda COMMAND ${run} trap gpu)
# Where processes share a GPU through MPS, a trap in one can end the others' work.
set_tests_properties(cuda/process.trap PROPERTIES RUN_SERIAL ON)
sluice_expect(cuda/device.is_the_default 0 "^on cuda$" SLUICE_DEVICE= COMMAND ${run} device gpu)
sluice_expect(device.falls_back 0 "^sluice: no GPU[a-zA-Z ,]*.on cpu$" SLUICE_DEVICE= CUDA_VISIBLE_DEVICES=-1 COMMAND ${run} device)
sluice_expect(device.unknown 1 "SLUICE_DEVICE is 'cuda:x'" SLUICE_DEVICE=cuda:x COMMAND ${run} device)
sluice_expect(device.absent 1 "no GPU cuda:99" SLUICE_DEVICE=cuda:99 COMMAND ${run} device)
sluice_expect(device.threads 1 "SLUICE_CPU_THREADS is 'all'" SLUICE_DEVICE=cpu SLUICE_CPU_THREADS=all COMMAND ${run} device)
if(SLUICE_CUDA)
  # The driver may then use neither machine code nor PTX.
  sluice_expect(cuda/device.without_code 1 "^sluice: runtime: Sluice was built with no code for this GPU.*-DCMAKE_CUDA_ARCHITECTURES=[0-9]"
                SLUICE_DEVICE=cuda CUDA_FORCE_PTX_JIT=1 CUDA_DISABLE_PTX_JIT=1 COMMAND ${run} device gpu)
  sluice_executable(other_gpu process/other_gpu.cu)
  set_target_properties(other_gpu PROPERTIES CUDA_ARCHITECTURES 75-real)
  sluice_expect(cuda/device.task_without_code 1 "^[^\n]*other_gpu.cu[^\n]*no code for this GPU[^\n]*-arch=sm_[0-9]+$"
                COMMAND $<TARGET_FILE:other_gpu> run gpu)
endif()

find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_FOUND AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  add_executable(beside_openmp process/beside_openmp.cpp)
  target_link_libraries(beside_openmp PRIVATE sluice::sluice OpenMP::OpenMP_CXX)
  target_include_directories(beside_openmp PRIVATE ${PROJECT_SOURCE_DIR}/src)
  sluice_warnings(beside_openmp)
  sluice_expect(cpu/cores.outlast_binding 0 "^the main thread has 1, Sluice all$" OMP_PROC_BIND=true OMP_PLACES=threads
                COMMAND sh -c "$<TARGET_FILE:beside_openmp> `nproc`")
  sluice_expect(cpu/cores.heed_taskset 0 "^the main thread has 1, Sluice all$" OMP_PROC_BIND=true
                COMMAND sh -c "taskset -c `taskset -cp $$ | sed 's/.*[ ,-]//'` $<TARGET_FILE:beside_openmp> 1")
else()
  sluice_expect(cpu/cores 0 "" COMMAND sh -c "echo 'skipped: it needs OpenMP and no sanitizer' && exit 77")
endif()

# Checks a file and writes nothing. Tests that run it are labelled `compiler`.
set(check_syntax ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include)

add_subdirectory(chart)
add_subdirectory(diagnose)
add_subdirectory(docs)
add_subdirectory(headers)
add_subdirectory(layers)
add_subdirectory(misuse)
add_subdirectory(modules)
add_subdirectory(examples)
add_subdirectory(algorithms)
add_subdirectory(stress)
if(SLUICE_MPI)
  add_subdirectory(mpi)
else()
  sluice_expect(mpi 0 "" COMMAND sh -c "echo skipped: this build has no MPI && exit 77")
endif()
