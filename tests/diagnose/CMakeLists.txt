sluice_suite(diagnose_tests KERNELS check_test.cpp loops_test.cpp report_test.cpp PLAIN trace_test.cpp)

sluice_suite(checked_tests KERNELS checked_test.cpp)
sluice_executable(diagnosed scenarios.cpp)
target_include_directories(diagnosed PRIVATE ..)
foreach(target checked_tests diagnosed)
  target_compile_definitions(${target} PRIVATE SLUICE_CHECKED)
endforeach()

set(run $<TARGET_FILE:diagnosed>)
set(read ${CMAKE_CURRENT_SOURCE_DIR}/read_traces)
foreach(device cpu cuda)
  set(needs_gpu "")
  if(device STREQUAL cuda)
    set(needs_gpu gpu)
  endif()
  set(on SLUICE_DEVICE=${device})
  sluice_expect(${device}/switches.trace 0 "are sound$" ${on} COMMAND ${read} short ${run} traced ${needs_gpu})
  sluice_expect(${device}/switches.long_trace 0 "are sound$" ${on} COMMAND ${read} long ${run} long ${needs_gpu})
  sluice_expect(${device}/switches.report 0 "^Sluice on [a-z:0]+ 5 tasks in .*for_each \"before\" at"
                ${on} SLUICE_REPORT=1 SLUICE_SHUFFLE=7 COMMAND ${run} traced ${needs_gpu})
  sluice_expect(${device}/switches.check 0 "sluice: to_vector at .* reads memory that no task has written"
                ${on} SLUICE_CHECK=1 COMMAND ${run} unwritten ${needs_gpu})
  sluice_expect(${device}/switches.off 0 "^read 10$" ${on} SLUICE_CHECK=0 SLUICE_REPORT= COMMAND ${run} unwritten ${needs_gpu})
  sluice_expect(${device}/checked.bounds 1 "for_each at .*scenarios.cpp:[0-9]+ failed: the index 1000 lies outside a view of 1000 "
                ${on} COMMAND ${run} bounds ${needs_gpu})
endforeach()
sluice_expect(cuda/switches.check_blames_a_trap 1 "the device failed in launch \"culprit\" at"
              SLUICE_DEVICE=cuda SLUICE_CHECK=1 COMMAND ${run} trap gpu)
set_tests_properties(cuda/checked.bounds cuda/switches.check_blames_a_trap PROPERTIES RUN_SERIAL ON)
foreach(setting REPORT=yes CHECK=2 SHUFFLE=-1 SHUFFLE=4294967296)
  string(REPLACE "=" " is '" complaint ${setting})
  sluice_expect(switches.refuse_${setting} 1 "SLUICE_${complaint}', and not" SLUICE_DEVICE=cpu SLUICE_${setting} COMMAND ${run} traced)
endforeach()
