# Each library is compiled once, and linked in two forms.

# sluice_library(TARGET STATIC_NAME SHARED_NAME SOURCE...)
# Makes TARGET_objects, the static TARGET and the shared sluice_SHARED_NAME. Users know the last two as
# sluice::STATIC_NAME and sluice::SHARED_NAME. An empty SHARED_NAME leaves that form out.
function(sluice_library target static_name shared_name)
  add_library(${target}_objects OBJECT ${ARGN})
  set_target_properties(${target}_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target}_objects PRIVATE ${PROJECT_SOURCE_DIR}/src)
  # Symbols stay visible, so that the loader makes one copy of those in a program and its libraries. It
  # replaces a file's functions all or none. A unique symbol would keep a plug-in from being unloaded.
  target_compile_options(${target}_objects PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition> $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
  # nvcc registers a file's kernels in a constructor, and a static library's run after the program's initialisers,
  # which may use Sluice. This priority comes before those, and after the CUDA runtime's own.
  target_compile_options(${target}_objects PRIVATE
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=-D__constructor__=\"constructor(1000)\">")
  sluice_warnings(${target}_objects)

  add_library(${target} STATIC $<TARGET_OBJECTS:${target}_objects>)
  add_library(sluice::${static_name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${static_name} POSITION_INDEPENDENT_CODE ON)
  set_property(GLOBAL APPEND PROPERTY sluice_libraries ${target})
  if(NOT shared_name)
    return()
  endif()

  set(shared sluice_${shared_name})
  set(exports ${PROJECT_SOURCE_DIR}/src/exports.map)
  add_library(${shared} SHARED $<TARGET_OBJECTS:${target}_objects>)
  add_library(sluice::${shared_name} ALIAS ${shared})
  # Headers and library share layouts in `detail`, which may change with each minor version.
  set_target_properties(${shared} PROPERTIES
    EXPORT_NAME ${shared_name} VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    LINK_DEPENDS ${exports} INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_options(${shared} PRIVATE LINKER:--version-script=${exports},-Bsymbolic-functions,-z,nodelete)
  set_property(GLOBAL APPEND PROPERTY sluice_libraries ${shared})
endfunction()

# Sets RESULT to NAME, or to nothing if one of the FILEs is a static library, which no shared one can be sure to hold.
function(sluice_shared_name result name)
  set(${result} ${name} PARENT_SCOPE)
  if("${ARGN};" MATCHES "\\.a;")
    set(${result} "" PARENT_SCOPE)
  endif()
endfunction()
