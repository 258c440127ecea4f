/* Runs four kinds of statement through one buffer, and says at the end how long each kind took by
 * its own clock. They compute, or with "waits" they sleep. */
#include <string.h>

#include "target.h"

typedef struct {
	const char *format;
	double microseconds, seconds_spent;
} Kind;

static Kind kinds[] = {
	{ "SELECT name FROM users WHERE id = %d", 40 },
	{ "UPDATE stock SET note = 'order %d' WHERE item = 7", 150 },
	{ "INSERT INTO log VALUES (%d, 'paid')", 300 },
	{ "DELETE FROM carts WHERE age > %d.5", 510 },
};
static bool waits;

static double clock_seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

NOINLINE size_t run_query(const char *sql, double microseconds);

size_t run_query(const char *sql, double microseconds)
{
	if (waits)
		usleep(10 * (useconds_t)microseconds);
	for (double end = clock_seconds() + microseconds / 1e6; !waits && clock_seconds() < end;)
		for (int i = 0; i < 500; i++)
			KEEP_FRAME();
	return strlen(sql);
}

int main(int argc, char **argv)
{
	enum { KINDS = sizeof kinds / sizeof *kinds, BUFFER_BYTES = 100 };
	char *buffer = malloc(BUFFER_BYTES);
	waits = !strcmp(argv[1], "waits");
	ready();
	size_t total = 0;
	for (double end = clock_seconds() + atof(argv[2]); clock_seconds() < end;) {
		Kind *kind = &kinds[random() % KINDS];
		snprintf(buffer, BUFFER_BYTES, kind->format, (int)random());
		double began = clock_seconds();
		total += run_query(buffer, kind->microseconds);
		kind->seconds_spent += clock_seconds() - began;
	}
	for (int i = 0; i < KINDS; i++)
		printf("spent %.6s %f\n", kinds[i].format, kinds[i].seconds_spent);
	free(buffer);
	return !total;
}
