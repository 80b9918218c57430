# Builds the examples that are single files, and adds them to the demo.

# Appends a command to the variable `demo`, under a heading.
function(sluice_demo_step title)
  list(APPEND demo COMMAND ${CMAKE_COMMAND} -E echo COMMAND ${CMAKE_COMMAND} -E echo "== ${title}" COMMAND ${ARGN})
  set(demo ${demo} PARENT_SCOPE)
endfunction()

# Nearly all of their time to compile goes to headers. So a quick build makes one program of them, with each file in a
# namespace of its own, and its argument picks one.
function(sluice_unite_single_files)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source STEM name)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    file(STRINGS ${source} lines REGEX "^#include ")
    list(JOIN lines "\n" lines)
    string(APPEND headers "${lines}\n")
    string(APPEND bodies "namespace file_${name} {\n#include \"${CMAKE_CURRENT_SOURCE_DIR}/${source}\"\n}\n")
    string(APPEND calls "  if (name == \"${name}\") return run(file_${name}::main, argc - 1, argv + 1);\n")
  endforeach()
  file(CONFIGURE OUTPUT single_files.cpp @ONLY CONTENT [[
#include <string_view>
@headers@
@bodies@
int run(int (*file)(), int, char**) { return file(); }
int run(int (*file)(int, char**), int argc, char** argv) { return file(argc, argv); }

int main(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
@calls@  return 2;
}
]])
  sluice_portable_sources(single_files ${CMAKE_CURRENT_BINARY_DIR}/single_files.cpp)
endfunction()

# sluice_single_file(SOURCE [NEEDS OPTION] [LINK LIBRARY...] [LAUNCHER COMMAND...])
# If it is built, the global property sluice_command_STEM runs it.
function(sluice_single_file source)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NEEDS" "LINK;LAUNCHER")
  cmake_path(GET source STEM name)
  if(arg_NEEDS AND NOT ${arg_NEEDS})
    sluice_demo_step(${source} ${CMAKE_COMMAND} -E echo "skipped: it needs a build with ${arg_NEEDS}")
    return(PROPAGATE demo)
  endif()
  if(SLUICE_QUICK_BUILD)
    list(APPEND single_sources ${source})
    target_link_libraries(single_files PRIVATE ${arg_LINK})
    set(command $<TARGET_FILE:single_files> ${name})
  else()
    sluice_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${arg_LINK})
    set(command $<TARGET_FILE:${name}>)
  endif()
  set_property(GLOBAL PROPERTY sluice_command_${name} ${command})
  sluice_demo_step(${source} ${arg_LAUNCHER} ${command})
  return(PROPAGATE demo single_sources)
endfunction()

set(single_sources "")
if(SLUICE_QUICK_BUILD)
  sluice_executable(single_files)
endif()

sluice_single_file(01_for_each.cpp)
sluice_single_file(02_kernel.cu NEEDS SLUICE_CUDA)
sluice_single_file(03_library_call.cu NEEDS SLUICE_CUDA LINK CUDA::cublas)
sluice_single_file(04_overlap.cpp)
sluice_single_file(05_host_tasks.cpp)
sluice_single_file(06_borrow.cpp)
sluice_single_file(07_algorithms.cpp)
sluice_single_file(08_replay.cpp)
sluice_single_file(09_repeat_until.cpp)
sluice_single_file(10_iterate.cpp)
sluice_single_file(11_threads.cpp)
sluice_single_file(12_pipeline.cpp)
# The demo must also run where there is no GPU, so cuFFT is not enough.
sluice_single_file(13_fft.cpp NEEDS SLUICE_FFTW LINK sluice::fft)
sluice_single_file(14_mpi_halos.cpp NEEDS SLUICE_MPI LINK sluice::mpi
  LAUNCHER ${CMAKE_COMMAND} -E env MPIRUN=${MPIEXEC_EXECUTABLE} ${PROJECT_SOURCE_DIR}/scripts/ranks 2)
sluice_single_file(15_diagnostics.cpp)
sluice_single_file(16_cholesky.cu NEEDS SLUICE_CUDA LINK CUDA::cublas CUDA::cusolver)
sluice_single_file(17_sparse_cg.cu NEEDS SLUICE_CUDA LINK CUDA::cublas CUDA::cusparse)
sluice_single_file(18_network.cu NEEDS SLUICE_CUDA LINK CUDA::cublas)
sluice_single_file(19_devices.cpp)

if(SLUICE_QUICK_BUILD)
  sluice_unite_single_files(${single_sources})
endif()
