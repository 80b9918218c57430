add_library(example_common STATIC common/cell.cpp common/layout.cpp common/rows.cpp common/table.cpp)
target_include_directories(example_common PUBLIC .)
sluice_warnings(example_common)

find_package(CLI11 REQUIRED)

# A library, so that the tests can run the same jobs.
add_library(correlate_jobs STATIC correlate/prices.cpp correlate/study.cpp)
sluice_portable_sources(correlate_jobs correlate/job.cpp)
target_link_libraries(correlate_jobs PUBLIC example_common sluice::sluice)
sluice_warnings(correlate_jobs)

sluice_executable(correlate correlate/main.cpp)
# CLI11 stays with the C++ compiler, as nvcc is slow on it.
target_sources(correlate PRIVATE correlate/options.cpp correlate/report.cpp)
target_link_libraries(correlate PRIVATE correlate_jobs CLI11::CLI11)
