# Sets dlpack_FOUND and makes sluice_dlpack, if there is a header with versioned tensors. DLPack's own CMake package
# calls every version 0.6.
function(sluice_has_versioned_tensors result folder)
  file(STRINGS ${folder}/dlpack/dlpack.h found REGEX "define DLPACK_MAJOR_VERSION")
  if(NOT found)
    set(${result} OFF PARENT_SCOPE)
  endif()
endfunction()

find_path(SLUICE_DLPACK_INCLUDE_DIR dlpack/dlpack.h VALIDATOR sluice_has_versioned_tensors)
set(dlpack_FOUND OFF)
if(SLUICE_DLPACK_INCLUDE_DIR)
  set(dlpack_FOUND ON)
  add_library(sluice_dlpack INTERFACE)
  target_include_directories(sluice_dlpack SYSTEM INTERFACE ${SLUICE_DLPACK_INCLUDE_DIR})
endif()
