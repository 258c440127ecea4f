/* How large a saved or merged run may be. Each limit is far above what a recording produces. */
#pragma once

enum {
	LIMIT_FILE_MIB = 4096,
	LIMIT_ROW_MIB = 8,
	LIMIT_ROWS = 10000000, /* of a table */
	LIMIT_WARNINGS = 10000,
	LIMIT_RUNS = 100000,
	LIMIT_PARTS = LIMIT_RUNS,
	LIMIT_SHOTS = 20000000,
	LIMIT_TASKS = 4000000, /* of one process in one shot */
	LIMIT_STACK_DEPTH = 250000,
	LIMIT_READINGS = 20000, /* of a sample */
	/* Names are stored once but written out, by some formats, for each stack that has them. */
	LIMIT_SPELT_OUT_MIB = 4096,
};

/* So that no sum of them overflows. */
#define LIMIT_TASK_SAMPLES 1e15
#define LIMIT_SECONDS 1e12
#define MIB (UINT64_C(1) << 20)
