/* disk_waits SCENE FOLDER SECONDS: works on files, in a way that only the kernel's side explains.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "target.h"

enum { SIZE = 4 << 20, PAGE = 4096 };

static char block[SIZE];

static int create(const char *name)
{
	int fd = open(name, O_RDWR | O_CREAT, 0600);
	if (write(fd, block, SIZE) != SIZE || fsync(fd))
		abort();
	return fd;
}

static NOINLINE int probe(const volatile char *bytes)
{
	int sum = 0;
	for (int at = 0; at < SIZE; at += PAGE)
		sum += bytes[at]; /* FAULTS */
	return sum;
}

/* Another file is mapped too, and stays in memory. */
static void fault(int fd)
{
	static char *cold;
	if (!cold) {
		probe(mmap(NULL, SIZE, PROT_READ, MAP_SHARED, create("warm.dat"), 0));
		cold = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, fd, 0);
		madvise(cold, SIZE, MADV_RANDOM);
	}
	madvise(cold, SIZE, MADV_DONTNEED);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	probe(cold);
}

static NOINLINE void store(int fd, size_t size, bool syncs)
{
	if (pwrite(fd, block, size, 0) < 0 || (syncs && fsync(fd)))
		abort();
}

static NOINLINE void look_up(const char *stem)
{
	char path[64];
	snprintf(path, sizeof path, "./././././././././././././././././././%s", stem);
	stat(path, &(struct stat){ 0 });
	KEEP_FRAME();
}

static NOINLINE void store_in_first(bool syncs)
{
	int fd = open("first.dat", O_WRONLY | O_CREAT, 0600);
	store(fd, syncs ? PAGE : SIZE / 8, syncs);
	close(fd);
}

static NOINLINE void store_in_second(bool syncs)
{
	int fd = open("second.dat", O_WRONLY | O_CREAT, 0600);
	store(fd, syncs ? PAGE : SIZE / 8, syncs);
	close(fd);
}

int main(int argc, char **argv)
{
	if (argc < 4 || chdir(argv[2]))
		return 2;
	memset(block, 1, SIZE);
	const char *scene = argv[1];
	int fd = strcmp(scene, "stat") ? create("cold.dat") : -1;
	for (double end = seconds_now() + atof(argv[3]); seconds_now() < end;) {
		if (!strcmp(scene, "fault")) {
			fault(fd);
		} else if (!strcmp(scene, "stat")) {
			/* Many, or reading the clock would be a row of the report too. */
			for (int i = 0; i < 100; i++)
				look_up("absent.conf");
		} else if (!strcmp(scene, "alternate") || !strcmp(scene, "alternate_syncs")) {
			bool syncs = !strcmp(scene, "alternate_syncs");
			store_in_first(syncs);
			store_in_second(syncs);
		} else {
			store(fd, SIZE / 16, !strcmp(scene, "sync"));
		}
	}
	return 0;
}
