/* The first rank is late, and the others wait for it. It prints the sum of the ranks. */
#include <mpi.h>

#include "target.h"

static NOINLINE void lag(void)
{
	usleep(500000);
	KEEP_FRAME();
}

static NOINLINE int exchange(int rank)
{
	int sum;
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	return sum;
}

int main(int argc, char **argv)
{
	int rank;
	alarm(LIFETIME_SECONDS);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (rank == 0)
		lag();
	int sum = exchange(rank);
	if (rank == 0)
		printf("%d\n", sum);
	return MPI_Finalize();
}
