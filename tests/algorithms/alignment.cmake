# Tells a test the widest alignment to try. With -Ofc=max, ptxas refuses a function that returns more than 128.
function(sluice_test_alignment target)
  string(TOUPPER CMAKE_CUDA_FLAGS_${CMAKE_BUILD_TYPE} flags)
  if(SLUICE_CUDA AND "${CMAKE_CUDA_FLAGS} ${${flags}}" MATCHES "Ofc=max")
    target_compile_definitions(${target} PRIVATE SLUICE_TEST_ALIGNMENT=128)
  else()
    target_compile_definitions(${target} PRIVATE SLUICE_TEST_ALIGNMENT=256)
  endif()
endfunction()
