/* Pictures and the formats of other tools. Each holds the samples that the view ranks. */
#pragma once

#include "analysis/own.h"
#include "print/report.h"

bool write_svg(const Report *report, FILE *out, GError **error);
bool write_folded(const Report *report, FILE *out, GError **error);
bool write_pprof(const Report *report, FILE *out, GError **error);
bool write_speedscope(const Report *report, FILE *out, GError **error);
bool write_gecko(const Report *report, FILE *out, GError **error);

/* "./srv --port 80", "pool-7 (tid 4250)" and "srv (pid 4242)", all printable. */
char *run_title(const Profile *profile);
char *thread_title(const ProfileThread *thread);
char *process_title(const ProfileProcess *process);

/* What gives a box its colour: "own", "script", "library", "runtime", or for NULL "plain". */
const char *frame_origin(const Frame *frame, const Tier *tiers);

/* What gives a thread its colour on a timeline. In the order of STATES in html/assets/run.js. */
typedef enum {
	ACTIVITY_RUNNING,
	ACTIVITY_LOCK,
	ACTIVITY_FILE,
	ACTIVITY_PEER,
	ACTIVITY_OTHER,
	ACTIVITY_STOPPED,
	ACTIVITY_COUNT,
} Activity;

Activity activity_of(const Sample *sample);

/* Ranked samples of one thread that are alike in all but their time. */
typedef struct {
	const Sample *sample; /* the first of them */
	uint64_t count;
} SampleTotal;

GArray *total_ranked_samples(const Selection *selection);
/* For each thread by its id, a GPtrArray of its ranked rows. */
GPtrArray *ranked_rows_by_thread(const Selection *selection);
