add_library(sluice_mpi STATIC
  collectives.cpp
  communicator.cpp
  courier.cpp
  endpoint.cpp
  library.cpp
  message.cpp
  point_to_point.cpp
  requests.cpp
  row_split.cpp)
add_library(sluice::mpi ALIAS sluice_mpi)
set_target_properties(sluice_mpi PROPERTIES EXPORT_NAME mpi POSITION_INDEPENDENT_CODE ON)
target_include_directories(sluice_mpi PRIVATE ..)
target_link_libraries(sluice_mpi PUBLIC sluice MPI::MPI_CXX)
sluice_warnings(sluice_mpi)
