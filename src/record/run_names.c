#include "record/sampler.h"

#include <string.h>

#include "analysis/own.h"

enum { MOST_PROGRAMS = 4096 };

GHashTable *run_names_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

/* The kernel names a thread after the path that was run, which for a script is not its program. */
static char *name_as_run(const WatchedThread *thread)
{
	char **command = thread->process->record->command;
	g_autofree char *word = command ? g_strndup(*command, strcspn(*command, " ")) : NULL;
	g_autofree char *name = word ? g_path_get_basename(word) : NULL;
	return name && !strncmp(name, thread->record->name, LONGEST_KERNEL_NAME)
		       ? g_steal_pointer(&name)
		       : NULL;
}

void note_run_name(WatchedThread *thread)
{
	GHashTable *run_names = thread->process->sampler->run_names;
	const ProgramMark *mark = &thread->process->program.mark;
	g_autofree char *name = name_as_run(thread);
	if (!name || g_hash_table_size(run_names) >= MOST_PROGRAMS)
		return;
	const Mapping *code =
		address_space_mapping_at(thread->process->program.space, mark->code_start);
	TaskStat stat;
	/* An exec may have come between the name and the maps. */
	bool is_current = thread->task.is_dead || (task_read_stat(&thread->task, &stat) &&
						   same_program(&stat.program, mark));
	if (!code || !code->inode || !is_current)
		return;
	const char *known = g_hash_table_lookup(run_names, code->path);
	bool agrees = !known || g_str_equal(known, name);
	g_hash_table_insert(run_names, g_strdup(code->path), g_strdup(agrees ? name : ""));
}

static void rename_module(Profile *profile, Module *module, const char *name)
{
	size_t length = strlen(module->name);
	for_each (Frame, frame, profile->frames) {
		if (frame->module != module || !is_nameless(frame))
			continue;
		g_autofree char *function = g_strconcat(name, frame->function + length, NULL);
		frame->function = frame->full_name = profile_intern(profile, function);
	}
	module->name = profile_intern(profile, name);
}

/* python3.11 says more than python3. */
void name_programs_as_run(GHashTable *run_names, Profile *profile)
{
	for_each (Module, module, profile->modules) {
		const char *name =
			module->path ? g_hash_table_lookup(run_names, module->path) : NULL;
		if (name && !module->is_interpreter && !strstr(module->name, name) &&
		    !g_str_has_prefix(name, module->name))
			rename_module(profile, module, name);
	}
}
