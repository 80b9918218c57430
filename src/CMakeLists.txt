include(${PROJECT_SOURCE_DIR}/cmake/libraries.cmake)

sluice_library(sluice sluice shared
  base/byte_box.cpp
  base/cgroup.cpp
  base/cores.cpp
  base/host_memory.cpp
  base/host_reserve.cpp
  base/names.cpp
  base/record_pool.cpp
  base/site.cpp
  base/streaming_copy.cpp
  base/sync.cpp
  base/threads.cpp
  process/copies.cpp
  process/kernel_list.cpp
  process/lifetime.cpp
  process/modules.cpp
  schedule/batches.cpp
  schedule/box_history.cpp
  schedule/history.cpp
  schedule/lane_set.cpp
  schedule/pattern.cpp
  schedule/piece_table.cpp
  schedule/repeat_finder.cpp
  schedule/replay.cpp
  schedule/residency.cpp
  schedule/round_trips.cpp
  schedule/scheduler.cpp
  schedule/task_graph.cpp
  schedule/window_cut.cpp
  schedule/window_holds.cpp
  task/allowance.cpp
  task/loop_plan.cpp
  task/operation.cpp
  task/storage.cpp
  task/task.cpp
  task/this_thread.cpp
  memory/block_cache.cpp
  memory/borrow_registry.cpp
  memory/exchange_registry.cpp
  memory/late_releases.cpp
  memory/memory_pool.cpp
  memory/memory_pools.cpp
  memory/memory_source.cpp
  memory/spill/address_space.cpp
  memory/spill/host_store.cpp
  memory/spill/paged_copies.cpp
  memory/spill/paged_memory.cpp
  memory/spill/pager.cpp
  backends/cpu/byte_kernels.cpp
  backends/cpu/cpu_backend.cpp
  backends/cpu/cpu_lanes.cpp
  backends/cpu/host_mappings.cpp
  backends/cpu/thread_pool.cpp
  backends/device_choice.cpp
  engine/bridge.cpp
  engine/core.cpp
  engine/dispatcher.cpp
  engine/errors/bounds_record.cpp
  engine/errors/error_reporter.cpp
  engine/errors/failure_tracker.cpp
  engine/lifetime/exit.cpp
  engine/lifetime/fork.cpp
  engine/lifetime/registry.cpp
  engine/lifetime/unloading.cpp
  engine/lane_objects.cpp
  engine/open_batches.cpp
  engine/plan_executor.cpp
  engine/recycler.cpp
  engine/scratch.cpp
  engine/submission_queue.cpp
  engine/task_runner.cpp
  engine/throttle.cpp
  engine/waiting/nested_wait.cpp
  engine/waiting/nested_waits.cpp
  engine/waiting/wait_graph.cpp
  engine/waiting/waiter.cpp
  engine/worker_pool.cpp
  submit/across.cpp
  submit/allocation.cpp
  submit/borrow_state.cpp
  submit/chain.cpp
  submit/draft.cpp
  submit/exchange.cpp
  submit/feature.cpp
  submit/fit.cpp
  submit/host_stage.cpp
  submit/loop.cpp
  submit/ownership.cpp
  submit/recorder.cpp
  submit/transfers.cpp
  submit/waits.cpp
  features/iterate/choice.cpp
  features/iterate/fields.cpp
  features/iterate/hazards.cpp
  features/iterate/iterate.cpp
  features/iterate/launches.cpp
  features/iterate/pass_plan.cpp
  features/iterate/persistent.cpp
  features/iterate/slab_plan.cpp
  features/iterate/swaps.cpp
  features/iterate/tile_plan.cpp
  features/iterate/tiles.cpp
  features/iterate/trials.cpp
  features/pipeline/callbacks.cpp
  features/pipeline/chunk_window.cpp
  features/pipeline/ranges.cpp
  diagnose/checks/borrow_watch.cpp
  diagnose/checks/checker.cpp
  diagnose/checks/unwritten.cpp
  diagnose/contents.cpp
  diagnose/diagnostics.cpp
  diagnose/output/findings.cpp
  diagnose/output/folded_graph.cpp
  diagnose/output/loops.cpp
  diagnose/output/perfetto.cpp
  diagnose/output/report.cpp
  diagnose/output/timeline_picture.cpp
  diagnose/output/trace_files.cpp
  diagnose/profile/lineage.cpp
  diagnose/profile/loop_study.cpp
  diagnose/profile/observer.cpp
  diagnose/profile/task_study.cpp
  api/runtime.cpp
  api/shapes.cpp
  api/start.cpp
  api/switches.cpp
  api/task_name.cpp)
sluice_portable_sources(sluice_objects features/iterate/kernels.cpp)

if(SLUICE_CUDA)
  target_sources(sluice_objects PRIVATE
    backends/cuda/annotation.cpp
    backends/cuda/byte_kernels.cu
    backends/cuda/capabilities.cpp
    backends/cuda/context.cpp
    backends/cuda/cuda_backend.cpp
    backends/cuda/device_function.cpp
    backends/cuda/device_mappings.cpp
    backends/cuda/device_memory.cpp
    backends/cuda/event_timer.cpp
    backends/cuda/foreign.cpp
    backends/cuda/graphs/capture.cpp
    backends/cuda/graphs/chains.cpp
    backends/cuda/graphs/graph.cpp
    backends/cuda/graphs/loop_graph.cpp
    backends/cuda/graphs/loop_kernels.cu
    backends/cuda/graphs/loop_launcher.cpp
    backends/cuda/graphs/patched_node.cpp
    backends/cuda/graphs/recordings.cpp
    backends/cuda/graphs/replayer.cpp
    backends/cuda/graphs/section.cpp
    backends/cuda/lane.cpp
    backends/cuda/launch.cpp
    backends/cuda/launcher.cpp
    backends/cuda/pinned_arena.cpp
    backends/cuda/staging_threads.cpp
    backends/cuda/stream_mark.cpp)
  # nvcc registers a file's kernels in a constructor, and a static library's run after the program's initialisers,
  # which may use Sluice. This priority comes before those, and after the CUDA runtime's own.
  target_compile_options(sluice_objects PRIVATE
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=-D__constructor__=\"constructor(1000)\">")
else()
  target_sources(sluice_objects PRIVATE backends/cuda/absent.cpp)
endif()

foreach(target sluice_objects sluice sluice_shared)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # The standard is an option, since CMake knows no cuda_std_20 for nvcc before 3.25.2.
  target_compile_options(${target} PUBLIC "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-std=c++20;--extended-lambda;--expt-relaxed-constexpr>")
  target_link_libraries(${target} PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
  if(SLUICE_CUDA)
    target_link_libraries(${target} PUBLIC CUDA::cudart_static)
  endif()
endforeach()

if(SLUICE_CUDA OR SLUICE_FFTW)
  add_subdirectory(features/fft)
endif()
if(SLUICE_MPI)
  add_subdirectory(features/mpi)
endif()
