#include "window/names.h"

#include <string.h>

#include "image/function_names.h"
#include "image/inlined_copies.h"
#include "image/near_names.h"
#include "image/probes.h"
#include "image/program_files.h"
#include "runtime/runtime.h"

#define SCRIPT_REMEDY "leave it out, and use --stalls to rank the slow stretches"

enum { MAX_NAMES = 4, MAX_REMEMBERED_IMAGES = 256, SHORTEST_SLIP = 5 };

typedef struct {
	const char *option, *text;
	Role role;
	bool found, is_resolver;
	Image *image; /* the first in which it was found as a function, and where */
	uint64_t address;
} Name;

struct WindowNames {
	Name names[MAX_NAMES];
	size_t count;
	const DebugOptions *debug;
	bool program_is_stripped;
	bool guessed_slip; /* the missing name might yet have come */
	GPtrArray *searched; /* of Image, for as long as a name is missing */
};

WindowNames *window_names_new(const WindowOptions *options, const DebugOptions *debug)
{
	const Name given[MAX_NAMES] = { { "during", options->during, ROLE_ENTRY },
					{ "begin", options->begin, ROLE_BEGIN },
					{ "end", options->end, ROLE_END },
					{ "cancel", options->cancel, ROLE_CANCEL } };
	WindowNames *names = g_new0(WindowNames, 1);
	for (size_t i = 0; i < MAX_NAMES; i++)
		if (given[i].text)
			names->names[names->count++] = given[i];
	names->debug = debug;
	names->searched = g_ptr_array_new_with_free_func((GDestroyNotify)image_unref);
	return names;
}

void window_names_free(WindowNames *names)
{
	for (size_t i = 0; i < names->count; i++)
		image_unref(names->names[i].image);
	g_ptr_array_unref(names->searched);
	g_free(names);
}

/* The colon of provider:probe or of FILE:FUNCTION, as opposed to C++'s. */
static const char *lone_colon(const char *text)
{
	const char *colon = strchr(text, ':');
	return colon && colon[1] != ':' && !memchr(text, '[', colon - text) ? colon : NULL;
}

/* The name less "FILE:", if that is this image: "libc", "libc.so" and "libc.so.6" all are. */
static const char *name_within(Image *image, const char *text)
{
	const char *colon = lone_colon(text), *file = image_name(image);
	size_t length = colon ? colon - text : 0;
	bool names_file = length && !strncmp(file, text, length) && strchr(".-", file[length]);
	return names_file ? colon + 1 : text;
}

static void find_probes(const Name *name, Image *image, GArray *places)
{
	g_autofree char *wanted = probe_spelling(name->text);
	size_t count;
	const Probe *probes = image_probes(image, &count);
	for (size_t i = 0; i < count; i++) {
		g_autofree char *full_name = probe_full_name(&probes[i]);
		g_autofree char *spelling = probe_spelling(full_name);
		if (!g_str_equal(spelling, wanted) || !image_segment_at(image, probes[i].address))
			continue;
		EdgePlace place = { name->role, name->text, probes[i].address,
				    probe_is_guarded(image, &probes[i]) ? probes[i].semaphore : 0 };
		g_array_append_val(places, place);
	}
}

static void find_functions(Name *name, Image *image, GArray *places)
{
	const char *text = name_within(image, name->text);
	g_autoptr(GPtrArray) functions = image_functions_named(image, text);
	bool has_whole = false, has_resolver = false;
	for_each (const Symbol, function, functions) {
		has_whole |= !symbol_is_continuation(function);
		has_resolver |= function->is_resolver;
	}
	/* Another of that name would be the library's private choice, which sees few of the calls.
	 */
	name->is_resolver |= has_resolver;
	if (has_resolver)
		return;
	for_each (const Symbol, function, functions) {
		EdgePlace place = { name->role, name->text, function->address,
				    .is_continuation =
					    has_whole && symbol_is_continuation(function) };
		if (place.is_continuation && name->role != ROLE_ENTRY)
			continue;
		if (name->role == ROLE_ENTRY)
			place.exits = function_exits_find(image, function->address);
		if (!name->image) {
			name->image = image_ref(image);
			name->address = function->address;
		}
		g_array_append_val(places, place);
	}
}

static void clear_place(void *place)
{
	function_exits_free(((EdgePlace *)place)->exits);
}

/* The loader has private copies of the C library's functions, which would only take up slots. */
static bool is_loader(Image *image)
{
	return g_str_has_prefix(image_name(image), "ld-linux");
}

static GArray *search_image(WindowNames *names, Image *image)
{
	GArray *places = g_array_new(FALSE, FALSE, sizeof(EdgePlace));
	g_array_set_clear_func(places, clear_place);
	for (Name *name = names->names; name < names->names + names->count; name++) {
		size_t before = places->len;
		if (name->role != ROLE_ENTRY)
			find_probes(name, image, places);
		const char *function = name_within(image, name->text);
		if (places->len == before && !lone_colon(function) &&
		    (function != name->text || !is_loader(image))) {
			image_load_debug_info(image, names->debug);
			find_functions(name, image, places);
		}
		name->found |= places->len > before;
	}
	return places;
}

const GArray *window_names_find(WindowNames *names, Image *image)
{
	static const char key;
	GArray *places = image_attachment(image, &key);
	if (places)
		return places;
	places = search_image(names, image);
	image_attach(image, &key, places, (GDestroyNotify)g_array_unref);
	if (window_names_all_found(names))
		g_ptr_array_set_size(names->searched, 0);
	else if (names->searched->len < MAX_REMEMBERED_IMAGES && !is_loader(image))
		g_ptr_array_add(names->searched, image_ref(image));
	return places;
}

static const Name *first_missing(const WindowNames *names)
{
	for (size_t i = 0; i < names->count; i++)
		if (!names->names[i].found)
			return &names->names[i];
	return NULL;
}

bool window_names_all_found(const WindowNames *names)
{
	return !first_missing(names);
}

/* Libraries have so many short names that only the program's own functions count. */
static bool is_slip(const Name *name, const GArray *images)
{
	g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < images->len; i++)
		image_list_probe_names(g_array_index(images, LoadedImage, i).image,
				       strchr(name->text, '-'), known);
	image_list_function_names(g_array_index(images, LoadedImage, 0).image, known);
	for_each (const char, other, known)
		if (strlen(name->text) >= SHORTEST_SLIP && is_misspelling(name->text, other))
			return true;
	return false;
}

static bool can_gain_code(const GArray *images)
{
	g_autofree char *loader = image_loader(g_array_index(images, LoadedImage, 0).image);
	bool can = !loader; /* a static program imports nothing, whatever it does */
	for (size_t i = 0; i < images->len && !can; i++)
		can = image_can_load_code(g_array_index(images, LoadedImage, i).image);
	return can;
}

bool window_names_are_hopeless(WindowNames *names, const GArray *images)
{
	if (window_names_all_found(names) || !images->len)
		return false;
	names->program_is_stripped = image_is_stripped(g_array_index(images, LoadedImage, 0).image);
	if (!can_gain_code(images))
		return true;
	for (const Name *name = names->names; name < names->names + names->count; name++) {
		if (name->found || !(name->is_resolver || is_slip(name, images)))
			continue;
		names->guessed_slip = name == first_missing(names) && !lone_colon(name->text);
		return true;
	}
	return false;
}

static char *suggest(const WindowNames *names, const Name *name)
{
	g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
	const char *text = name->text;
	for_each (Image, image, names->searched) {
		image_list_probe_names(image, strchr(name->text, '-'), known);
		image_list_function_names(image, known);
	}
	char *near = near_names(text, known);
	return near || !lone_colon(text) ? near : near_names(lone_colon(text) + 1, known);
}

static const char *advise(const WindowNames *names, const Name *name)
{
	if (lone_colon(name->text))
		return "`stackshot probes` lists the probes";
	if (names->program_is_stripped)
		return "the program is stripped, so install its debug symbols or give --debug-dir";
	return "check the spelling, and that it is neither stripped nor inlined everywhere";
}

bool window_names_check_scripts(const WindowNames *names, const FramePool *pool, GError **error)
{
	const Name *name = first_missing(names);
	return !name || !frame_pool_has_function(pool, name->text) ||
	       fail(error,
		    "--%s %s: that is a script's function, which cannot be an edge; " SCRIPT_REMEDY,
		    name->option, name->text);
}

static bool could_be_in_script(const WindowNames *names, const Name *name)
{
	for_each (Image, image, names->searched)
		if (image_language(image) != LANGUAGE_NATIVE)
			return !lone_colon(name->text);
	return false;
}

static bool explain_missing(const WindowNames *names, const Name *name, GError **error)
{
	const char *kind = lone_colon(name->text) ? "probe or function" : "function";
	g_autofree char *near = suggest(names, name);
	if (near && names->guessed_slip)
		return fail(error,
			    "--%s %s: no such %s; did you mean %s? If a file that is loaded "
			    "later has it, write FILE:%s",
			    name->option, name->text, kind, near, name->text);
	if (near)
		return fail(error, "--%s %s: no such %s; did you mean %s?", name->option,
			    name->text, kind, near);
	return fail(error, "--%s %s: no such %s in the program or its libraries; %s", name->option,
		    name->text, kind, advise(names, name));
}

bool window_names_check(const WindowNames *names, GError **error)
{
	const Name *name = first_missing(names);
	if (!name)
		return true;
	if (name->is_resolver)
		return fail(error,
			    "--%s %s: the loader picks one of several functions for this name; "
			    "give the one that a profile shows",
			    name->option, name->text);
	if (name->role == ROLE_ENTRY && lone_colon(name->text))
		for_each (Image, image, names->searched) {
			g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(EdgePlace));
			find_probes(name, image, places);
			if (places->len)
				return fail(error,
					    "--during takes a function, and %s is a probe; use "
					    "--begin and --end",
					    name->text);
		}
	g_autoptr(GError) missing = NULL;
	explain_missing(names, name, &missing);
	if (!could_be_in_script(names, name))
		return fail(error, "%s", missing->message);
	return fail(error, "%s%s A script's function cannot be an edge: " SCRIPT_REMEDY,
		    missing->message, g_str_has_suffix(missing->message, "?") ? "" : ".");
}

void window_names_warn(const WindowNames *names, Profile *profile)
{
	for (const Name *name = names->names; name < names->names + names->count; name++)
		if (name->image && function_has_inlined_copies(name->image, name->address))
			warnings_add(profile->warnings, WARNING_WINDOW_EDGE_INLINED,
				     "--%s %s: the compiler also inlined this function, and those "
				     "copies are not watched",
				     name->option, name->text);
}
