# Finds FFTW 3 in both precisions, as FFTW3::single and FFTW3::double.
find_path(SluiceFFTW_INCLUDE_DIR fftw3.h)
find_library(SluiceFFTW_single fftw3f)
find_library(SluiceFFTW_double fftw3)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(SluiceFFTW REQUIRED_VARS SluiceFFTW_double SluiceFFTW_single SluiceFFTW_INCLUDE_DIR)

foreach(precision single double)
  if(SluiceFFTW_FOUND AND NOT TARGET FFTW3::${precision})
    add_library(FFTW3::${precision} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(FFTW3::${precision} PROPERTIES
      IMPORTED_LOCATION ${SluiceFFTW_${precision}} INTERFACE_INCLUDE_DIRECTORIES ${SluiceFFTW_INCLUDE_DIR})
  endif()
endforeach()
