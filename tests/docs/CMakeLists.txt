# Compiles the C++ in the README and in docs/. README.md in this folder gives the convention.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set(extract ${CMAKE_CURRENT_SOURCE_DIR}/extract)
set(program ${CMAKE_CURRENT_BINARY_DIR}/readme.cpp)
set(blocks ${CMAKE_CURRENT_BINARY_DIR}/blocks.cpp)
add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/extracted BYPRODUCTS ${program} ${blocks}
                   COMMAND ${extract} ${program} ${blocks} ${pages}
                   COMMAND ${CMAKE_COMMAND} -E touch extracted
                   DEPENDS ${extract} ${pages} COMMENT "Extracting C++ from the documentation" VERBATIM)
add_custom_target(docs_extracted DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/extracted)

sluice_executable(readme ${program})
add_dependencies(readme docs_extracted)
sluice_expect(docs/readme 0 "(^|.)the middle is at 2\\.52 degrees$" COMMAND $<TARGET_FILE:readme>)

add_library(docs_blocks OBJECT)
sluice_portable_sources(docs_blocks ${blocks})
add_dependencies(docs_blocks docs_extracted)
target_link_libraries(docs_blocks PRIVATE sluice::sluice)
if(SLUICE_MPI)
  target_link_libraries(docs_blocks PRIVATE sluice::mpi)
  target_compile_definitions(docs_blocks PRIVATE HAS_MPI)
endif()
# The blocks are never run, and may leave a result unused.
target_compile_options(docs_blocks PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-O0;-Wno-return-type>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-O0,-Wno-return-type;-diag-suppress=177,550,940>")
