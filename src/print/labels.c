#include "print/labels.h"

#include <inttypes.h>
#include <string.h>

#include "print/page.h"

enum { NAME_WIDTH = 72, FILE_WIDTH = 40 };

const char *const wait_phrases[] = {
	[WAIT_NONE] = "blocked",
	[WAIT_LOCK] = "on a lock",
	[WAIT_FUTEX] = "on another thread",
	[WAIT_FILE] = "on a file",
	[WAIT_SOCKET] = "on a socket",
	[WAIT_PIPE] = "on a pipe",
	[WAIT_TERMINAL] = "on a terminal",
	[WAIT_CHILD] = "on a child",
	[WAIT_SLEEP] = "asleep",
	[WAIT_POLL] = "in poll or select",
	[WAIT_EVENT] = "on an event",
	[WAIT_PAGE_FAULT] = "on a page fault",
	[WAIT_OTHER] = "in another system call",
};

const char *const stack_end_phrases[] = {
	[END_ROOT] = "complete",
	[END_NO_UNWIND_INFO] = "no unwind information",
	[END_BAD_UNWIND_INFO] = "bad unwind information",
	[END_UNKNOWN_CODE] = "code in no known file",
	[END_UNKNOWN_REGISTER] = "frame pointer unknown",
	[END_UNREADABLE_STACK] = "stack unreadable",
	[END_TOO_DEEP] = "too deep",
	[END_MISSED] = "thread moved on",
	[END_NOT_PAUSED] = "thread not paused",
	[END_KERNEL] = "in the kernel",
};

static const char *last_component(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash && slash[1] ? slash + 1 : path;
}

static void append_name(GString *label, const char *before, const char *name, int width)
{
	g_autofree char *text = shortened(name, width);
	g_string_append_printf(label, "%s%s", before, text);
}

/* "HashMap::entry" for std::collections::hash::map::HashMap::entry */
static const char *familiar_name(const char *function)
{
	static const char *const standard[] = { "std::*::*::*", "core::*::*::*", "alloc::*::*::*",
						"hashbrown::*::*::*", NULL };
	if (!matches_any(standard, function))
		return function;
	const char *last = g_strrstr(function, "::");
	return g_strrstr_len(function, last - function, "::") + strlen("::");
}

static GString *describe(const Frame *frame, uint32_t line, uint64_t offset, const Module *known)
{
	GString *label = g_string_new(NULL);
	append_name(label, "", frame->function, NAME_WIDTH);
	bool has_source = frame->file && frame->line;
	if (has_source)
		append_name(label, "  ", last_component(frame->file), FILE_WIDTH);
	if (has_source && line)
		g_string_append_printf(label, ":%u", line);
	if (frame->language == LANGUAGE_KERNEL)
		g_string_append(label, "  in the kernel");
	if (offset != NO_ADDRESS)
		g_string_append_printf(label, "  +0x%" PRIx64, offset);
	if (!has_source && frame->module && frame->module->name && frame->module != known &&
	    !is_nameless(frame))
		append_name(label, offset == NO_ADDRESS ? "  in " : " in ", frame->module->name,
			    FILE_WIDTH);
	return label;
}

char *site_label(const Frame *frame, const Frame *callee)
{
	return site_label_within(frame, callee, NULL);
}

char *site_label_within(const Frame *frame, const Frame *callee, const Module *known)
{
	GString *label = describe(frame, frame->line, ranked_offset(frame, callee), known);
	if (callee)
		append_name(label, " -> ", familiar_name(callee->function), NAME_WIDTH);
	return g_string_free(label, FALSE);
}

char *line_label(const Frame *frame, const Frame *callee)
{
	return g_string_free(describe(frame, frame->line, ranked_offset(frame, callee), NULL),
			     FALSE);
}

char *function_label(const Frame *frame)
{
	return g_string_free(describe(frame, 0, NO_ADDRESS, NULL), FALSE);
}

char *under_caller(const Frame *named_caller, char *label)
{
	g_autofree char *owned = label;
	g_autofree char *name = named_caller ? shortened(named_caller->function, NAME_WIDTH) : NULL;
	return name ? g_strjoin(" ... ", name, label, NULL) : g_steal_pointer(&owned);
}

char *place_label(const Place *place)
{
	return under_caller(place->named_caller, site_label(place->frame, place->callee));
}

static char *resource_remark(const Mostly *mostly)
{
	const Resource *resource = mostly->resource;
	g_autofree char *name = shortened(resource->label, NAME_WIDTH);
	if (resource->kind == RESOURCE_REPLY && mostly->replies >= 1.5)
		return g_strdup_printf("awaits %.0f replies from %s", mostly->replies, name);
	const char *before = resource->kind == RESOURCE_REPLY	      ? "awaits a reply from "
			     : resource->kind == RESOURCE_BARRIER     ? "at "
			     : resource->kind == RESOURCE_LISTENER    ? "listening on "
			     : resource->kind == RESOURCE_CLIENT      ? "client on "
			     : resource->kind == RESOURCE_MAPPED_FILE ? "page faults on "
			     : g_str_has_prefix(name, "0x")	      ? "lock at "
								      : "";
	return g_strconcat(before, name, NULL);
}

char *mostly_label(const Mostly *mostly)
{
	const Resource *resource = mostly->resource;
	if (mostly->reason && mostly->wait != WAIT_LOCK)
		return shortened(mostly->reason, NAME_WIDTH);
	if (mostly->futex == FUTEX_FOR_INTERPRETER ||
	    resource_kind(resource) == RESOURCE_INTERPRETER_LOCK)
		return g_strdup("waiting for the interpreter's global lock");
	if (mostly->wait == WAIT_SLEEP || mostly->futex == FUTEX_FOR_TIME)
		return g_strdup(wait_phrases[WAIT_SLEEP]);
	if (resource &&
	    !(g_str_has_prefix(resource->label, "0x") && mostly->futex == FUTEX_FOR_WORK))
		return resource_remark(mostly);
	if (mostly->wait)
		return g_strconcat("waiting ", wait_phrases[mostly->wait], NULL);
	const char *work = mostly->function ? familiar_name(mostly->function) : mostly->command;
	g_autofree char *name = work ? shortened(work, NAME_WIDTH) : NULL;
	return name ? g_strconcat("mostly ", name, NULL) : NULL;
}

char *wait_label(const Sample *sample)
{
	const Resource *resource = sample->resource;
	return mostly_label(
		&(Mostly){ sample->wait, resource, resource ? resource->counts.replies : 0,
			   .futex = sample->wait == WAIT_FUTEX ? futex_purpose(sample->stack) : 0,
			   .reason = sample->reason });
}

char *title_label(const Mostly *mostly)
{
	g_autofree char *text = mostly->title ? shortened(mostly->title, NAME_WIDTH) : NULL;
	return text ? g_strconcat("title: ", mostly->title_is_cut ? "... " : "", text, NULL) : NULL;
}

char *thread_label(const ProfileThread *thread)
{
	GString *label = g_string_new(NULL);
	if (thread->tid)
		g_string_printf(label, "%d", thread->tid);
	if (thread->name && *thread->name)
		append_name(label, thread->tid ? " " : "", thread->name, NAME_WIDTH);
	return g_string_free(label, FALSE);
}

/* A server may rewrite its arguments into a title, such as "redis-server unixsocket:/run/a". */
char *command_name(char *const *command)
{
	if (!command || !command[0] || !*command[0])
		return g_strdup("?");
	bool is_title = !command[1] || !*command[1];
	size_t first_word = strcspn(command[0], " ");
	is_title &= strchr(command[0], ':') != NULL;
	g_autofree char *program =
		g_strndup(command[0], is_title ? first_word : strlen(command[0]));
	if (is_title && g_str_has_suffix(program, ":"))
		program[first_word - 1] = '\0';
	return shortened(last_component(program), FILE_WIDTH);
}
