add_library(sluice STATIC
  cpu/cpu_backend.cpp
  cpu/cpu_lanes.cpp
  diagnose/borrow_watch.cpp
  diagnose/bounds.cpp
  diagnose/checker.cpp
  diagnose/contents.cpp
  diagnose/findings.cpp
  diagnose/folded_graph.cpp
  diagnose/lineage.cpp
  diagnose/observer.cpp
  diagnose/perfetto.cpp
  diagnose/report.cpp
  diagnose/supervisor.cpp
  diagnose/switches.cpp
  diagnose/task_study.cpp
  diagnose/timeline_picture.cpp
  diagnose/timing.cpp
  diagnose/trace_files.cpp
  diagnose/unwritten.cpp
  iterate/iterate.cpp
  iterate/launches.cpp
  iterate/persistent.cpp
  iterate/swaps.cpp
  iterate/tile_plan.cpp
  iterate/tiles.cpp
  pipeline/callbacks.cpp
  pipeline/chunk_window.cpp
  pipeline/ranges.cpp
  runtime/block_cache.cpp
  runtime/borrow_registry.cpp
  runtime/byte_kernels.cpp
  runtime/chain.cpp
  runtime/core.cpp
  runtime/deferred.cpp
  runtime/device_choice.cpp
  runtime/dispatcher.cpp
  runtime/draft.cpp
  runtime/host_stage.cpp
  runtime/inbox.cpp
  runtime/kernel_list.cpp
  runtime/loan.cpp
  runtime/loop.cpp
  runtime/memory_pool.cpp
  runtime/names.cpp
  runtime/process.cpp
  runtime/record_pool.cpp
  runtime/recorder.cpp
  runtime/recycler.cpp
  runtime/runtime.cpp
  runtime/scratch.cpp
  runtime/site.cpp
  runtime/spoilage.cpp
  runtime/storage.cpp
  runtime/streaming_copy.cpp
  runtime/sync.cpp
  runtime/task.cpp
  runtime/this_thread.cpp
  runtime/throttle.cpp
  runtime/transfers.cpp
  runtime/waiter.cpp
  runtime/waits.cpp
  runtime/worker_pool.cpp
  schedule/history.cpp
  schedule/lane_set.cpp
  schedule/pattern.cpp
  schedule/repeat_finder.cpp
  schedule/replay.cpp
  schedule/scheduler.cpp
  schedule/task_graph.cpp)
sluice_portable_sources(sluice iterate/kernels.cpp)
add_library(sluice::sluice ALIAS sluice)

target_include_directories(sluice
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE .)
target_compile_features(sluice PUBLIC cxx_std_20)
# The standard is an option, since CMake knows no cuda_std_20 for nvcc before 3.25.2.
target_compile_options(sluice PUBLIC "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-std=c++20;--extended-lambda;--expt-relaxed-constexpr>")
target_link_libraries(sluice PUBLIC Threads::Threads)
set_target_properties(sluice PROPERTIES POSITION_INDEPENDENT_CODE ON)
sluice_warnings(sluice)

if(SLUICE_CUDA)
  target_sources(sluice PRIVATE
    cuda/annotation.cpp
    cuda/byte_kernels.cu
    cuda/context.cpp
    cuda/cuda_backend.cpp
    cuda/graph.cpp
    cuda/lane.cpp
    cuda/launch.cpp
    cuda/launcher.cpp
    cuda/loop_graph.cpp
    cuda/loop_kernels.cu
    cuda/loop_runner.cpp
    cuda/pinned_arena.cpp
    cuda/porters.cpp
    cuda/replayer.cpp
    cuda/stopwatch.cpp)
  target_link_libraries(sluice PUBLIC CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  target_sources(sluice PRIVATE cuda/absent.cpp)
endif()

if(SLUICE_CUDA OR SLUICE_FFTW)
  add_subdirectory(fft)
endif()
if(SLUICE_MPI)
  add_subdirectory(mpi)
endif()
