# Each public header compiles alone, with the C++ compiler and no toolkit.
set(include_dir ${PROJECT_SOURCE_DIR}/include)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${include_dir} ${include_dir}/*.hpp)
list(FILTER headers EXCLUDE REGEX "/detail/")
foreach(header IN LISTS headers)
  add_test(NAME headers/${header} COMMAND ${check_syntax} -Wall -Wextra -Werror -include ${header} -x c++ /dev/null)
  set_tests_properties(headers/${header} PROPERTIES LABELS compiler)
endforeach()
