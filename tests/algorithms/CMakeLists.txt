sluice_suite(algorithm_tests
  KERNELS boxes_test.cpp floats_test.cpp histogram_test.cpp indices_test.cpp large_test.cpp loops_test.cpp
          rearrange_test.cpp reduce_test.cpp segmented_test.cpp sort_test.cpp team_test.cpp
  GPU thrust_test.cu)
include(alignment.cmake)
sluice_test_alignment(algorithm_tests)
# nvcc warns about the long doubles that floats_test.cpp gives to the CPU.
target_compile_options(algorithm_tests PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--diag-suppress=20208>)
