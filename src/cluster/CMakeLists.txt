ringlet_add_layer(cluster LIBRARIES MPI::MPI_C)
# Without these, mpi.h declares the C++ interface that MPI 3 has removed.
target_compile_definitions(ringlet_cluster PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX
  INTERFACE RINGLET_HAS_CLUSTER)
ringlet_optimise_less(ringlet_cluster -Og)
