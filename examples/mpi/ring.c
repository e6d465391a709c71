#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

// Each rank hands its number to the next. Under another MPI's mpiexec, each would see a world of one.
int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, size, received;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  MPI_Sendrecv(&rank, 1, MPI_INT, next, 0, &received, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  printf("rank %d of %d heard from %d\n", rank, size, received);
  MPI_Finalize();
  return received != previous || (argc > 1 && size != atoi(argv[1]));
}
