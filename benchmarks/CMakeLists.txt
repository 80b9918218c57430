find_package(benchmark REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(bench_objects OBJECT main.cpp cpu_loops.cpp saxpy_cpu.cpp)
sluice_portable_sources(bench_objects flood.cpp hazards.cpp jobs.cpp overhead.cpp submit_blocks.cpp)
target_include_directories(bench_objects PRIVATE . ${PROJECT_SOURCE_DIR}/src)
set(libraries benchmark::benchmark OpenMP::OpenMP_CXX)
set(objects $<TARGET_OBJECTS:bench_objects>)
sluice_warnings(bench_objects)

if(SLUICE_CUDA)
  target_sources(bench_objects PRIVATE
    fft_cuda.cpp fft_sluice.cpp fft_staged.cpp
    iterate.cu loops_cuda.cu loops_sluice.cu loops_tiles.cu loops_unrolled.cu
    jobs_coalesced.cu jobs_cuda.cu
    rows.cpp rows_cub.cu rows_sluice.cu saxpy_cuda.cu
    after_irregular.cu changing_grids.cu first_run.cu read_back.cu wake.cu workspace.cu
    fused.cu solver.cu solver_iterate.cu solver_resident.cu sweeps.cu
    across.cu spill.cu
    block_copy.cu libraries/cholesky.cu libraries/products.cu libraries/sparse_cg.cu libraries/train.cu
    programs/bfs.cu programs/fdtd.cu programs/heat3d.cu programs/lu.cu programs/program.cu programs/wavefront.cu)

  add_library(dynamic_parallelism STATIC rows_dynamic.cu)
  set_target_properties(dynamic_parallelism PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON)
  target_link_libraries(dynamic_parallelism PRIVATE sluice::sluice benchmark::benchmark)
  sluice_warnings(dynamic_parallelism)
  list(APPEND libraries dynamic_parallelism CUDA::cublas CUDA::cufft CUDA::cusolver CUDA::cusparse)
endif()
target_link_libraries(bench_objects PRIVATE sluice::sluice ${libraries})

set(SLUICE_STF_INCLUDE_DIR "" CACHE PATH "Headers of CCCL 3.2 or later, to measure CUDASTF as well")
if(SLUICE_CUDA AND SLUICE_STF_INCLUDE_DIR)
  add_library(stf_jobs OBJECT jobs_stf.cu loops_stf.cu)
  target_include_directories(stf_jobs BEFORE PRIVATE ${SLUICE_STF_INCLUDE_DIR})
  target_compile_options(stf_jobs PRIVATE --expt-relaxed-constexpr -w)
  target_link_libraries(stf_jobs PUBLIC sluice::sluice benchmark::benchmark CUDA::cuda_driver)
  list(APPEND objects $<TARGET_OBJECTS:stf_jobs>)
  list(APPEND libraries CUDA::cuda_driver)
endif()

add_executable(sluice_bench ${objects})
target_link_libraries(sluice_bench PRIVATE sluice::sluice $<TARGET_NAME_IF_EXISTS:sluice::fft> ${libraries})
add_executable(sluice_bench_shared ${objects})
target_link_libraries(sluice_bench_shared PRIVATE sluice::shared $<TARGET_NAME_IF_EXISTS:sluice::shared_fft> ${libraries})

if(SLUICE_MPI)
  sluice_executable(halo_bench halo/overlap.cpp)
  target_sources(halo_bench PRIVATE halo/blocking_cpu.cpp halo/main.cpp)
  if(SLUICE_CUDA)
    target_sources(halo_bench PRIVATE halo/blocking_gpu.cu)
  endif()
  target_compile_definitions(halo_bench PRIVATE HAS_CUDA=$<BOOL:${SLUICE_CUDA}>)
  target_link_libraries(halo_bench PRIVATE sluice::mpi OpenMP::OpenMP_CXX)
endif()
