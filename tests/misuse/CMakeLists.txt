set(cases ${CMAKE_CURRENT_SOURCE_DIR}/cases.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${cases})

add_test(NAME misuse/control COMMAND ${check_syntax} ${cases})
set_tests_properties(misuse/control PROPERTIES LABELS compiler)

# The cases share one parse of the header: given `-include X`, g++ and clang++ both read X.gch.
set(header ${CMAKE_CURRENT_BINARY_DIR}/precompiled.hpp)
file(CONFIGURE OUTPUT ${header} CONTENT
     "#include <sluice/algorithm.hpp>\n#include <sluice/fft.hpp>\n#include <sluice/loop.hpp>\n#include <sluice/team.hpp>\n")
set(precompile ${check_syntax})
list(REMOVE_ITEM precompile -fsyntax-only)
add_test(NAME misuse/precompile COMMAND ${precompile} -x c++-header ${header} -o ${header}.gch)
set_tests_properties(misuse/precompile PROPERTIES LABELS compiler FIXTURES_SETUP precompiled)

file(STRINGS ${cases} lines REGEX "^#ifdef ")
foreach(line IN LISTS lines)
  if(NOT line MATCHES "^#ifdef ([A-Z_]+) +// (.+)$")
    message(FATAL_ERROR "A case of misuse names no message: ${line}")
  endif()
  string(TOLOWER misuse/${CMAKE_MATCH_1} name)
  add_test(NAME ${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/refuse "${CMAKE_MATCH_2}" ${check_syntax}
                   -include ${header} -D${CMAKE_MATCH_1} ${cases})
  set_tests_properties(${name} PROPERTIES LABELS compiler FIXTURES_REQUIRED precompiled)
endforeach()

add_executable(beside_std beside_std.cpp)
target_link_libraries(beside_std PRIVATE sluice::sluice GTest::gtest_main)
target_compile_options(beside_std PRIVATE -O0)
sluice_warnings(beside_std)
gtest_discover_tests(beside_std DISCOVERY_MODE PRE_TEST)

if(SLUICE_CUDA)
  sluice_expect(misuse/host_functor 0 "error: calling a __host__ function" COMMAND sh -c
                "! ${CMAKE_CUDA_COMPILER} -std=c++20 --extended-lambda -I${PROJECT_SOURCE_DIR}/include -DFORGETS_SLUICE_FN -ptx -o /dev/null ${CMAKE_CURRENT_SOURCE_DIR}/host_functor.cu")
  set(check_cuda "${CMAKE_CUDA_COMPILER} -std=c++20 --extended-lambda -I${PROJECT_SOURCE_DIR}/include -ptx -o /dev/null")
  set(large ${CMAKE_CURRENT_SOURCE_DIR}/large_capture.cu)
  sluice_expect(misuse/large_capture 0 "limit of 32,764 bytes.*[^0-9]1 error detected" COMMAND sh -c
                "${check_cuda} ${large} && ! ${check_cuda} -DVALUES=10000 ${large}")
  sluice_executable(beside_thrust beside_thrust.cu)
  sluice_expect(lookup.finds_thrust 0 "^thrust 12, sluice 18$" SLUICE_DEVICE=cpu COMMAND $<TARGET_FILE:beside_thrust>)
else()
  sluice_expect(lookup.finds_thrust 0 "" COMMAND sh -c "echo 'skipped: it needs nvcc' && exit 77")
endif()
