find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
# A sanitizer must be in the interpreter from its start.
if(NOT Python_FOUND OR NOT dlpack_FOUND OR CMAKE_CXX_FLAGS MATCHES -fsanitize)
  return()
endif()

Python_add_library(_diffuse MODULE)
sluice_portable_sources(_diffuse extension.cpp)
target_link_libraries(_diffuse PRIVATE sluice::sluice sluice_dlpack)
sluice_warnings(_diffuse)
configure_file(diffuse.py diffuse.py COPYONLY)
set_property(GLOBAL PROPERTY sluice_python ${Python_EXECUTABLE})
