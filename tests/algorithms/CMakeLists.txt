sluice_suite(algorithm_tests
  KERNELS loops_test.cpp rearrange_test.cpp reduce_test.cpp segmented_test.cpp team_test.cpp
  GPU thrust_test.cu)
