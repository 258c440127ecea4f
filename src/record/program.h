/* The program that a process runs, from one exec to the next. */
#pragma once

#include "core/core.h"
#include "mend/transfer.h"
#include "record/parts.h"
#include "runtime/perf_map/jit_map.h"
#include "runtime/runtime.h"

typedef struct {
	bool is_opened;
	uint32_t number; /* rises with each exec */
	ProgramMark mark;
	AddressSpace *space; /* NULL if we may not, or cannot, read it */
	int failure; /* the errno of that */
	Runtime *runtime;
	JitMap *jit;
	bool runs_scripts;
	bool in_pid_namespace;
	bool maps_are_stale, has_shown_wild_code;
	int64_t refreshed_ns, may_refresh_ns, described_ns;
	int64_t code_replaced_ns; /* an older snapshot would be given the new code's names */
	int64_t glimpsed_ns; /* when it had this mark, before it was opened */
} Program;

void program_close(Program *program);

/* Reads ahead of the first shot what that would otherwise be held up by. */
void open_watched_processes(const GPtrArray *processes);
void program_open_core(WatchedProcess *process, Core *core);
/* Notes which program a new child runs, which is far quicker than opening it. */
void glimpse_program(WatchedProcess *child, const Program *parents);
/* Opens the program that this stat shows, if it is not the one we know. Returns whether it was. */
bool confirm_program(WatchedThread *thread, const TaskStat *stat);

/* The rest need its `space`. */

/* The thread, with a way to read its memory that needs no pause. */
Caller caller_of(WatchedThread *thread);
/* Does ahead of a pause or a walk the slow things that it would need. */
void program_prepare(WatchedThread *thread);
bool program_has_code_at(const Program *program, uint64_t address);
/* Reads the maps again for an address that is in no known code, unless that was lately in vain. */
void program_look_for_code(WatchedThread *thread, uint64_t address);
/* Reads the maps again, whatever that costs. */
void program_refresh(WatchedThread *thread);
void program_note_replaced_code(WatchedThread *thread);
void program_note_stale_maps(Program *program);

/* A thread's id as its own process knows it. */
pid_t inner_tid(WatchedThread *thread);
/* The other way round; 0 if it is none of its threads. */
pid_t outer_tid(WatchedProcess *process, pid_t inner);
