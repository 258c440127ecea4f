#include "symbolize/symbolize.h"

#include <string.h>

#include "image/debug_problem.h"
#include "image/kept_names.h"
#include "image/open_file.h"
#include "symbolize/hints.h"

typedef struct {
	Image *image;
	Module *module;
	GHashTable *frames; /* by address, each a GPtrArray of Frame, the innermost first */
} NamedImage;

struct Symbolizer {
	Profile *profile;
	DebugOptions options;
	bool asked_debuginfod;
	GHashTable *images; /* of NamedImage, by Image */
	GPtrArray *in_order; /* the same, as they were met */
	GHashTable *by_module; /* the first NamedImage of each Module */
	GPtrArray *stack; /* the one being built */
};

static void named_image_free(void *data)
{
	NamedImage *named = data;
	g_hash_table_unref(named->frames);
	image_unref_label(named->image);
	g_free(named);
}

Symbolizer *symbolizer_new(Profile *profile, const DebugOptions *options)
{
	Symbolizer *symbolizer = g_new(Symbolizer, 1);
	*symbolizer = (Symbolizer){
		profile,
		.images = g_hash_table_new_full(NULL, NULL, NULL, named_image_free),
		.in_order = g_ptr_array_new(),
		.by_module = g_hash_table_new(NULL, NULL),
		.stack = g_ptr_array_new(),
		.asked_debuginfod = options && options->debuginfod,
	};
	if (options) {
		symbolizer->options = *options;
		symbolizer->options.directories = g_strdupv(options->directories);
	}
	return symbolizer;
}

void symbolizer_free(Symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	g_strfreev(symbolizer->options.directories);
	g_hash_table_unref(symbolizer->images);
	g_ptr_array_unref(symbolizer->in_order);
	g_hash_table_unref(symbolizer->by_module);
	g_ptr_array_unref(symbolizer->stack);
	g_free(symbolizer);
}

static NamedImage *named_image(Symbolizer *symbolizer, Image *image)
{
	NamedImage *named = g_hash_table_lookup(symbolizer->images, image);
	if (named)
		return named;
	named = g_new(NamedImage, 1);
	*named = (NamedImage){
		image_ref_label(image),
		profile_add_module(symbolizer->profile, image_name(image), image_path(image),
				   image_build_id(image)),
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
	};
	g_hash_table_insert(symbolizer->images, image, named);
	g_ptr_array_add(symbolizer->in_order, named);
	if (!g_hash_table_contains(symbolizer->by_module, named->module))
		g_hash_table_insert(symbolizer->by_module, named->module, named);
	return named;
}

static const Answer *ask(Symbolizer *symbolizer, Image *image, Question question)
{
	const Answer *answer = kept_names_answer(image, question, &symbolizer->options);
	/* A server that does not answer would cost its whole timeout for every module. */
	if (image_has_debug_problem(image, WARNING_DEBUGINFOD_UNAVAILABLE))
		symbolizer->options.debuginfod = false;
	return answer;
}

static GPtrArray *frames_at(Symbolizer *symbolizer, Image *image, uint64_t address)
{
	NamedImage *named = named_image(symbolizer, image);
	GPtrArray *frames = g_hash_table_lookup(named->frames, GSIZE_TO_POINTER(address));
	if (frames)
		return frames;
	const SourcePosition *position =
		ask(symbolizer, image, (Question){ ABOUT_CODE, address })->position;
	frames = g_ptr_array_sized_new(position->count);
	for (size_t i = 0; i < position->count; i++) {
		const SourceFrame *source = &position->frames[i];
		Frame frame = {
			.function = source->function,
			.full_name = source->full_name,
			.file = source->file,
			.line = source->line,
			.module = named->module,
			.address = address,
			.offset = position->function.size ? address - position->function.address
							  : NO_ADDRESS,
			.inlined = source->inlined,
		};
		g_ptr_array_add(frames, (void *)profile_add_frame(symbolizer->profile, &frame));
	}
	g_hash_table_insert(named->frames, GSIZE_TO_POINTER(address), frames);
	return frames;
}

static void push_frame(Symbolizer *symbolizer, const Frame *frame)
{
	g_ptr_array_add(symbolizer->stack, (void *)profile_add_frame(symbolizer->profile, frame));
}

/* GCC inlines the start of f and has it call f.part.0 for the rest. In the source that is one call.
 */
static bool is_start_of(const Frame *caller, const Frame *callee)
{
	return caller->inlined && caller->function == callee->function && callee->full_name &&
	       strstr(callee->full_name, ".part.");
}

static void push_frames(GPtrArray *stack, const GPtrArray *frames)
{
	bool repeats = stack->len && is_start_of(frames->pdata[0], stack->pdata[stack->len - 1]);
	for (guint i = repeats; i < frames->len; i++)
		g_ptr_array_add(stack, frames->pdata[i]);
}

static void push_placeholder(Symbolizer *symbolizer, const char *name, uint64_t address)
{
	Frame frame = {
		.function = name, .full_name = name, .address = address, .offset = NO_ADDRESS
	};
	push_frame(symbolizer, &frame);
}

static const char *name_of_unseen_stack(StackEnd end)
{
	switch (end) {
	case END_KERNEL:
		return "[kernel]";
	case END_NOT_PAUSED:
		return "[not paused]";
	case END_MISSED:
		return MISSED_FUNCTION;
	default:
		return "[unknown]";
	}
}

void symbolize_unseen(Symbolizer *symbolizer, StackEnd end)
{
	push_placeholder(symbolizer, name_of_unseen_stack(end), NO_ADDRESS);
}

void symbolize_more(Symbolizer *symbolizer, const Location *locations, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const Location *location = &locations[i];
		if (location->named)
			push_frame(symbolizer, location->named);
		else if (location->image)
			push_frames(symbolizer->stack,
				    frames_at(symbolizer, location->image, location->address));
		else
			push_placeholder(symbolizer, "[unknown]", location->address);
	}
}

uint32_t symbolize_depth(const Symbolizer *symbolizer)
{
	return symbolizer->stack->len;
}

const Stack *symbolize_finish(Symbolizer *symbolizer, StackEnd end)
{
	GPtrArray *frames = symbolizer->stack;
	const Stack *stack = profile_add_stack(
		symbolizer->profile, (const Frame *const *)frames->pdata, frames->len, end);
	g_ptr_array_set_size(frames, 0);
	return stack;
}

const Frame *symbolize_innermost(Symbolizer *symbolizer, const Location *location)
{
	return frames_at(symbolizer, location->image, location->address)->pdata[0];
}

char *symbolize_variable(Symbolizer *symbolizer, Image *image, uint64_t address)
{
	return g_strdup(ask(symbolizer, image, (Question){ ABOUT_VARIABLE, address })->variable);
}

static Detail detail_of(void *context, const Frame *frame)
{
	const Symbolizer *symbolizer = context;
	const NamedImage *named = g_hash_table_lookup(symbolizer->by_module, frame->module);
	if (frame->file || !named || kept_names_traits(named->image).is_static_with_lines)
		return DETAIL_ENOUGH;
	/* These have a warning of their own, with a better remedy. */
	if (image_has_debug_problem(named->image, WARNING_UNREADABLE_DEBUG_INFO) ||
	    image_has_debug_problem(named->image, WARNING_FILE_OVERWRITTEN) ||
	    image_has_debug_problem(named->image, WARNING_OUT_OF_DESCRIPTORS))
		return DETAIL_ENOUGH;
	if (!kept_names_traits(named->image).is_stripped)
		return DETAIL_NO_LINE;
	return image_is_from_memory(named->image) ? DETAIL_FILE_GONE : DETAIL_STRIPPED;
}

void symbolizer_add_hints(Symbolizer *symbolizer)
{
	/* A module has several images if its file was written again, or could not always be opened.
	 */
	for_each (NamedImage, named, symbolizer->in_order) {
		size_t count;
		const DebugProblem *problems = image_debug_problems(named->image, &count);
		for (size_t i = 0; i < count; i++)
			warnings_add(symbolizer->profile->warnings, problems[i].code, "%s",
				     problems[i].message);
	}
	hint_at_debug_info(symbolizer->profile, symbolizer->asked_debuginfod, detail_of,
			   symbolizer);
}
