/* Keeps the edges of one process armed while its threads and its code come and go. */
#pragma once

#include "window/edge_events.h"
#include "window/names.h"

/* What all processes share. */
typedef struct {
	EdgeEvents *events;
	WindowNames *names;
	ImageCache *images;
} Arming;

/* A watched instruction. A fork shares those of its parent, as it inherits their breakpoints. */
typedef struct {
	grefcount references;
	unsigned roles;
	const char *name; /* as the user gave it */
	uint64_t address;
	LoadedImage code; /* without an image if it was compiled at run time */
	uint64_t semaphore; /* in the image, or 0 */
	GArray *breakpoints; /* descriptors; NULL where each thread has a uprobe instead */
	int64_t planned_ns, armed_ns;
	EdgeEvents *events;
} EdgeSite;

#define NEVER_WATCHED INT64_MAX

typedef struct {
	pid_t tid;
	GHashTable *uprobes; /* EdgeSite to Uprobe */
	int64_t blind_until_ns; /* some of its edges before this were missed */
} ArmedThread;

typedef struct {
	const Arming *arming;
	pid_t pid;
	GHashTable *threads; /* by tid */
	GArray *trackers; /* descriptors, shared with its forks */
	GPtrArray *sites;
	GArray *searched; /* of LoadedImage */
	AddressSpace *space; /* NULL until needed */
	int64_t searched_ns, blind_until_ns;
	size_t stuck_slots; /* by dropped sites that a parent or a fork still needs */
	bool has_unwatched_threads;
	bool learns_returns; /* not every return is watched, so places to return to are added */
	bool lacked_slots; /* for one of those */
	bool failed; /* nothing is armed before its next exec */
} ArmedProcess;

/* Tracks its threads, but arms nothing. On failure, errno is ESRCH if it has merely gone. */
ArmedProcess *armed_process_open(const Arming *arming, pid_t pid, GError **error);
/* With the sites that it inherited at that time. */
ArmedProcess *armed_process_fork(const ArmedProcess *parent, pid_t pid, int64_t time_ns);
void armed_process_free(void *data);

ArmedThread *armed_process_add_thread(ArmedProcess *process, pid_t tid);
/* For when births and exits have gone unnoticed. */
void armed_process_list_threads(ArmedProcess *process);
/* NULL if the process has gone. */
AddressSpace *armed_process_space(ArmedProcess *process, bool refreshed);

EdgeSite *armed_process_site(const ArmedProcess *process, uint64_t address);
size_t armed_process_free_slots(const ArmedProcess *process);
/* Arms new sites, which it takes over, with breakpoints as far as the slots go and with uprobes
 * after that. On failure, none of them is left. */
bool armed_process_arm(ArmedProcess *process, GPtrArray *sites, GError **error);
/* Gives threads the uprobes that they lack. *resumed says whether a semaphore had to be raised. */
bool armed_process_cover_threads(ArmedProcess *process, bool *resumed, GError **error);
/* Switches its edges on or off, as edge_events_are_in_force has it. */
bool armed_process_switch(ArmedProcess *process, GError **error);
void armed_process_drop_site(ArmedProcess *process, size_t index);
/* Forgets the program, as at an exec. */
void armed_process_disarm(ArmedProcess *process);

EdgeSite *edge_site_new(const Arming *arming, LoadedImage code, uint64_t address);
void edge_site_unref(void *data);
