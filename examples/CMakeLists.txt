add_library(example_common STATIC common/cell.cpp common/layout.cpp common/rows.cpp common/table.cpp)
target_include_directories(example_common PUBLIC .)
sluice_warnings(example_common)
