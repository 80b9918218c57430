# How the project's own targets are compiled. None of this reaches users.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)

function(sluice_warnings target)
  set(common -Wall -Wextra -Wshadow)
  list(JOIN common "," for_nvcc)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${common};-Wconversion;-Wpedantic>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${for_nvcc}>")
endfunction()

# Adds sources that nvcc compiles if there is CUDA, and the C++ compiler if not.
function(sluice_portable_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  if(SLUICE_CUDA AND ARGN)
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CUDA)
  endif()
endfunction()

function(sluice_executable target)
  add_executable(${target})
  sluice_portable_sources(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE sluice::sluice)
  sluice_warnings(${target})
endfunction()
