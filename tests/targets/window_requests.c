/* window_requests SECONDS: serves requests so fast that watching them all would double its time.
 * Now and then one is slow, for longer than a slot of watching: of one kind in the first half of
 * the run, which is also less busy, and of another in the second. It prints how many there were. */
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#include "target.h"

#define WHOLE __attribute__((noinline, used, visibility("default")))

__attribute__((section(".probes"))) volatile unsigned short requests_begin_semaphore,
	requests_end_semaphore;

static NOINLINE void early_trouble(void)
{
	usleep(12000);
	KEEP_FRAME();
}

static NOINLINE void late_trouble(void)
{
	usleep(12001);
	KEEP_FRAME();
}

WHOLE void serve(void (*trouble)(void))
{
	if (requests_begin_semaphore)
		STAP_PROBE(requests, begin);
	if (trouble)
		trouble();
	if (requests_end_semaphore)
		STAP_PROBE(requests, end);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	double seconds = atof(argv[1]), began = seconds_now(), next_trouble = 0;
	long requests = 0;
	for (double now; (now = seconds_now() - began) < seconds; requests++) {
		int is_late = now > seconds / 2;
		if (now > next_trouble) {
			serve(is_late ? late_trouble : early_trouble);
			next_trouble = seconds_now() - began + 0.006;
		} else {
			serve(NULL);
			spin_for(is_late ? 1e-6 : 1e-5);
		}
	}
	fprintf(stderr, "requests %ld\n", requests);
	return 0;
}
