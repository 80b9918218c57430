sluice_suite(stress_tests
  KERNELS features.cpp
  PLAIN endurance_test.cpp fault_test.cpp library_fault_test.cpp random_test.cpp)
target_compile_definitions(stress_tests PRIVATE
  SLUICE_HAS_CUDA=$<BOOL:${SLUICE_CUDA}> SLUICE_HAS_FFTW=$<BOOL:${SLUICE_FFTW}>)
include(../algorithms/alignment.cmake)
sluice_test_alignment(stress_tests)

# The calls that library_fault_test.cpp stands in for. Transforms are a feature only where both back ends have them.
set(failing "")
if(SLUICE_CUDA)
  set(failing cudaGraphAddDependencies cudaGraphAddNode)
  if(CUDAToolkit_VERSION VERSION_LESS 13)
    list(TRANSFORM failing APPEND _v2)
  endif()
  list(APPEND failing cudaGetDriverEntryPoint cudaGetDriverEntryPointByVersion cudaGraphConditionalHandleCreate
                      cudaGraphCreate cudaGraphInstantiate cudaGraphLaunch)
endif()
if(SLUICE_FFTW)
  target_link_libraries(stress_tests PRIVATE sluice::fft FFTW3::double)
  list(APPEND failing fftw_plan_guru64_dft)
endif()
if(SLUICE_CUDA AND SLUICE_FFTW)
  list(APPEND failing cudaStreamSynchronize cufftCreate cufftExecZ2Z cufftMakePlanMany64 cufftSetStream)
endif()
list(TRANSFORM failing PREPEND LINKER:--wrap=)
target_link_options(stress_tests PRIVATE ${failing})
