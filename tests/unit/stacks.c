#include "stacks.h"

#include <stdlib.h>
#include <string.h>

/* Cuts the text at its last separator, and returns what followed it. */
static const char *cut_suffix(char *text, char separator)
{
	char *found = strrchr(text, separator);
	if (!found || (separator == ':' && !g_ascii_isdigit(found[1])))
		return NULL;
	*found = '\0';
	return found + 1;
}

static const Module *module_named(Profile *profile, const char *name)
{
	g_autofree char *path =
		g_build_filename(g_str_has_prefix(name, "lib") ? "/usr/lib" : "/opt", name, NULL);
	Module *module = profile_add_module(profile, name, path, NULL);
	module->is_interpreter =
		g_str_has_prefix(name, "libpython") || g_str_has_prefix(name, "libruby");
	return module;
}

static const Frame *frame_from_text(Profile *profile, char *text)
{
	uint64_t address = g_str_hash(text);
	const char *module = cut_suffix(text, '@');
	const char *file = cut_suffix(text, '=');
	const char *line = cut_suffix(text, ':');
	const char *offset = cut_suffix(text, '+');
	Frame frame = {
		.function = text,
		.full_name = text,
		.file = line && !file ? "/src/app.c" : file,
		.line = line ? strtoul(line, NULL, 10) : 0,
		.address = address,
		.offset = offset ? strtoul(offset, NULL, 16) : NO_ADDRESS,
	};
	if (file && g_str_has_suffix(file, ".py")) {
		frame.language = LANGUAGE_PYTHON;
		frame.address = NO_ADDRESS;
	} else {
		frame.module = module_named(profile, module ? module : "app");
	}
	return profile_add_frame(profile, &frame);
}

const Stack *stack_from_text(Profile *profile, const char *text)
{
	g_auto(GStrv) names = g_strsplit(text, ";", -1);
	guint depth = g_strv_length(names);
	g_autofree const Frame **frames = g_new(const Frame *, depth);
	for (guint i = 0; i < depth; i++)
		frames[depth - 1 - i] = frame_from_text(profile, names[i]);
	return profile_add_stack(profile, frames, depth, END_ROOT);
}

void add_row(Profile *profile, int pid, int tid, const char *stack, Sample sample)
{
	ProfileProcess *process = profile_add_process(profile, 0, pid, 0);
	process->ppid = pid / 10;
	sample.thread = profile_add_thread(profile, process, tid, 0);
	sample.stack = stack_from_text(profile, stack);
	sample.resource = profile_add_resource(profile, sample.resource);
	sample.awaited = profile_add_party(profile, sample.awaited);
	sample.count = MAX(sample.count, 1);
	sample.time = sample.shot * 0.01;
	sample.state = sample.wait ? STATE_BLOCKED : sample.state;
	sample.window = NO_WINDOW;
	profile_add_sample(profile, &sample);
	profile->summary.shots = MAX(profile->summary.shots, sample.shot + sample.count);
	profile->summary.wall_seconds = profile->summary.shots * 0.01;
}

Profile *profile_from_stacks(const char *text)
{
	Profile *profile = profile_new();
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line && **line; line++)
		for (long left = strtol(cut_suffix(*line, ' '), NULL, 10); left > 0; left--)
			add_row(profile, 100, 100, *line,
				(Sample){ .shot = profile->summary.shots });
	return profile;
}
