# A user's project. `check` builds it outside the tree.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(WITH_NVCC)
  enable_language(CUDA)
  set_source_files_properties(main.cpp PROPERTIES LANGUAGE CUDA)
endif()

if(FETCH_FROM)
  include(FetchContent)
  FetchContent_Declare(sluice GIT_REPOSITORY ${FETCH_FROM} GIT_TAG ${FETCH_TAG})
  FetchContent_MakeAvailable(sluice)
else()
  find_package(sluice 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE sluice::sluice sluice::fft)

add_executable(ranked ranked.cpp)
target_link_libraries(ranked PRIVATE sluice::mpi)
