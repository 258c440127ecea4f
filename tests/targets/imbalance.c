/* imbalance regions|inner|serial|critical SECONDS: an OpenMP team of which one thread has all the
 * work: in a region for each round, inside one region, outside any, or in turns under a lock. */
#include <omp.h>
#include <string.h>

#include "target.h"

static NOINLINE void crunch(void)
{
	spin_for(0.03); /* CRUNCHES */
}

static void do_share(void)
{
	if (omp_get_thread_num() == 1)
		crunch();
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	const char *scene = argv[1];
	int rounds = (int)(atof(argv[2]) / 0.03);
	omp_set_num_threads(4);
	for (int round = 0; !strcmp(scene, "regions") && round < rounds; round++) {
#pragma omp parallel
		do_share();
	}
#pragma omp parallel
	for (int round = 0; round < rounds; round++) {
		if (!strcmp(scene, "inner")) {
			do_share();
#pragma omp barrier
		} else if (!strcmp(scene, "critical") && round % 4 == 0) {
#pragma omp critical
			crunch();
		}
	}
	for (int round = 0; !strcmp(scene, "serial") && round < rounds; round++)
		crunch();
	return 0;
}
