set(demo "")
include(single_files.cmake)

# Makes the target `sluice_NAME` for a C library, or stops with the package that has it.
function(sluice_require_library name package)
  find_path(SLUICE_${name}_INCLUDE_DIR ${name}.h)
  find_library(SLUICE_${name}_LIBRARY ${name})
  if(NOT SLUICE_${name}_INCLUDE_DIR OR NOT SLUICE_${name}_LIBRARY)
    message(FATAL_ERROR "The examples need lib${name}. On Debian and Ubuntu: apt-get install ${package}. "
                        "To build without them, turn SLUICE_BUILD_EXAMPLES and SLUICE_BUILD_TESTS off.")
  endif()
  add_library(sluice_${name} INTERFACE)
  target_include_directories(sluice_${name} SYSTEM INTERFACE ${SLUICE_${name}_INCLUDE_DIR})
  target_link_libraries(sluice_${name} INTERFACE ${SLUICE_${name}_LIBRARY})
endfunction()

find_package(CLI11 REQUIRED)
sluice_require_library(csv libcsv-dev)

add_library(example_common STATIC
  common/contour.cpp common/field.cpp common/files.cpp common/line_chart.cpp common/svg.cpp
  table/cell.cpp table/column_reader.cpp table/layout.cpp table/lines.cpp table/rows.cpp table/selection.cpp
  table/separator.cpp table/table.cpp)
target_include_directories(example_common PUBLIC .)
target_link_libraries(example_common PUBLIC sluice::sluice sluice_csv)
sluice_warnings(example_common)

# A library, so that the tests can run the same jobs.
add_library(correlate_jobs STATIC correlate/prices.cpp correlate/study.cpp)
sluice_portable_sources(correlate_jobs correlate/job.cpp)
target_link_libraries(correlate_jobs PUBLIC example_common sluice::sluice)
sluice_warnings(correlate_jobs)

sluice_executable(correlate correlate/main.cpp)
# CLI11 stays with the C++ compiler, as nvcc is slow on it.
target_sources(correlate PRIVATE correlate/options.cpp correlate/report.cpp)
target_link_libraries(correlate PRIVATE correlate_jobs CLI11::CLI11)

# All but the flags, so that the tests can run the same fits.
add_library(mixture_fit STATIC
  mixture/input.cpp mixture/picture.cpp mixture/report.cpp mixture/start.cpp)
sluice_portable_sources(mixture_fit mixture/em.cpp)
if(SLUICE_CUDA)
  target_sources(mixture_fit PRIVATE mixture/em_thrust.cu)
else()
  target_sources(mixture_fit PRIVATE mixture/no_thrust.cpp)
endif()
target_link_libraries(mixture_fit PUBLIC example_common sluice::sluice)
sluice_warnings(mixture_fit)

sluice_executable(mixture mixture/main.cpp)
target_sources(mixture PRIVATE mixture/options.cpp)
target_link_libraries(mixture PRIVATE mixture_fit CLI11::CLI11)

# All but the flags, so that the tests can run the same flows.
add_library(cavity_flow STATIC
  cavity/flow.cpp cavity/ghia.cpp cavity/monitor.cpp cavity/picture.cpp cavity/report.cpp
  cavity/simulation.cpp)
sluice_portable_sources(cavity_flow cavity/chip_solver.cpp cavity/solver.cpp)
target_link_libraries(cavity_flow PUBLIC example_common sluice::sluice)
sluice_warnings(cavity_flow)

add_library(cavity_job STATIC cavity/job.cpp)
target_link_libraries(cavity_job PUBLIC cavity_flow)
sluice_warnings(cavity_job)
if(SLUICE_MPI)
  sluice_portable_sources(cavity_job cavity/rank_solver.cpp)
  target_link_libraries(cavity_job PRIVATE sluice::mpi)
else()
  target_sources(cavity_job PRIVATE cavity/no_mpi.cpp)
endif()

add_executable(cavity cavity/main.cpp cavity/options.cpp)
target_link_libraries(cavity PRIVATE cavity_job CLI11::CLI11)
sluice_warnings(cavity)

add_executable(heat heat/main.cpp heat/picture.cpp)
sluice_portable_sources(heat heat/solver.cpp)
target_link_libraries(heat PRIVATE example_common CLI11::CLI11)
sluice_warnings(heat)

if(TARGET sluice::fft)
  sluice_require_library(sndfile libsndfile1-dev)
  # All but the flags, so that the tests can run the same passes.
  add_library(filter_passes STATIC
    filter/binary.cpp filter/design.cpp filter/input.cpp filter/made_up.cpp filter/picture.cpp
    filter/recording.cpp filter/report.cpp filter/spectrum.cpp filter/staged_file.cpp filter/text.cpp filter/wav.cpp)
  sluice_portable_sources(filter_passes filter/passes.cpp)
  target_link_libraries(filter_passes PUBLIC example_common sluice::sluice PRIVATE sluice::fft sluice_sndfile)
  sluice_warnings(filter_passes)

  add_executable(filter filter/main.cpp filter/options.cpp)
  target_link_libraries(filter PRIVATE filter_passes CLI11::CLI11)
  sluice_warnings(filter)
endif()

add_subdirectory(python)

sluice_demo_step(correlate correlate)
sluice_demo_step(mixture mixture --points 1000000 --picture ${PROJECT_BINARY_DIR}/mixture.svg)
sluice_demo_step(cavity cavity --reynolds 400 --grid 65 --snapshot-every 500 --picture ${PROJECT_BINARY_DIR}/cavity.svg)
sluice_demo_step(heat heat --cells 128 --steps 5 --picture ${PROJECT_BINARY_DIR}/heat.svg)
if(SLUICE_FFTW)
  sluice_demo_step(filter filter --picture ${PROJECT_BINARY_DIR}/filter.svg)
endif()
add_custom_target(demo ${demo} COMMENT "Running the examples on made-up data" USES_TERMINAL VERBATIM)
