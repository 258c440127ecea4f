/* A saved run's rows as the file has them. The tables come in any order, so what one row says of
 * another is followed only when all have been read. */
#pragma once

#include "saved/fields.h"

enum { NOT_GIVEN = -1 };

typedef struct {
	int id;
	Module module;
} SavedModule;

typedef struct {
	int id, module_id;
	const char *module;
	Frame frame;
} SavedFrame;

typedef struct {
	int id, end;
	bool complete;
	GArray *frames;
} SavedStack;

typedef struct {
	uint32_t run, reuse;
	int pid;
	ProfileThread thread;
} SavedThread;

typedef struct {
	int id, pid;
	uint32_t reuse;
	Resource resource;
} SavedResource;

typedef struct {
	int id, state, resource_id, party_id;
	Party party;
} SavedParty;

typedef struct {
	uint32_t run, reuse, tid_reuse, stack_id;
	int pid, tid, resource_id, party_id, reading_list_id;
	int holder_tid; /* this and the label are all that older runs have */
	const char *waiting_on, *title;
} SampleLinks;

typedef struct {
	SampleLinks links; /* first, since the table keeps only this */
	Sample sample;
} SavedSample;

typedef struct {
	uint32_t run, reuse, stack_id;
	int pid, resource_id, created_by;
	const char *root;
	Sample sample;
} SavedTasks;

typedef struct {
	int id;
	Window window;
} SavedWindow;

typedef struct {
	int id;
	Reading reading;
} SavedReading;

typedef struct {
	int id;
	GArray *readings;
} SavedReadingList;

typedef enum {
	TABLE_WARNINGS, /* of Warning */
	TABLE_MODULES,
	TABLE_PROCESSES, /* of ProfileProcess */
	TABLE_THREADS,
	TABLE_FRAMES,
	TABLE_STACKS,
	TABLE_WINDOWS,
	TABLE_RESOURCES,
	TABLE_PARTIES,
	TABLE_READINGS,
	TABLE_READING_LISTS,
	TABLE_SAMPLES, /* of SampleLinks; the rest of each row goes straight into the profile */
	TABLE_TASKS,
	TABLE_COUNT,
} TableId;

typedef struct {
	const char *name;
	const Field *fields;
	const void *blank; /* a row before its fields are read */
	size_t row_size;
	uint32_t most_rows;
	bool required;
	GDestroyNotify clear_row;
} SavedTable;

extern const SavedTable saved_tables[TABLE_COUNT];
extern const Field summary_fields[], window_summary_fields[];

typedef struct {
	Profile *profile;
	GArray *tables[TABLE_COUNT]; /* NULL for one that the file lacks */
} SavedRun;

/* Completes the profile. */
bool link_saved_run(SavedRun *run, GError **error);
