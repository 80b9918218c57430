sluice_shared_name(shared shared_mpi ${MPI_CXX_LIBRARIES})
sluice_library(sluice_mpi mpi "${shared}"
  collectives.cpp
  communicator.cpp
  progress_thread.cpp
  endpoint.cpp
  library.cpp
  message.cpp
  point_to_point.cpp
  requests.cpp
  row_split.cpp)
target_link_libraries(sluice_mpi_objects PRIVATE sluice MPI::MPI_CXX)
target_link_libraries(sluice_mpi PUBLIC sluice MPI::MPI_CXX)
if(shared)
  target_link_libraries(sluice_shared_mpi PUBLIC sluice_shared MPI::MPI_CXX)
endif()
