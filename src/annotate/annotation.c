#include "analysis/rank.h"
#include "annotate/files.h"
#include "image/disassembly.h"
#include "image/near_names.h"

/* Lines without code are shown where they lie between or next to lines that have some. */
enum { CONTEXT_LINES = 2, MAX_FILLED_GAP = 20 };

typedef struct {
	Profile *profile;
	Annotation *annotation;
	RunFiles *files;
	GTree *functions; /* keys and values are AnnotatedFunction */
} Annotator;

static int compare_lines(const void *left, const void *right, void *own_name)
{
	const AnnotatedLine *a = left, *b = right;
	int order = COMPARE(a->function != own_name, b->function != own_name);
	if (!order)
		order = strcmp(a->function, b->function);
	if (!order)
		order = strcmp(a->file, b->file);
	return order ? order : COMPARE(a->line, b->line);
}

/* Instructions that overlap are equal, so that one is found by any of its bytes. */
static int compare_instructions(const void *left, const void *right, void *unused)
{
	const AnnotatedInstruction *a = left, *b = right;
	if (a->address - b->address < b->size || b->address - a->address < a->size)
		return 0;
	return COMPARE(a->address, b->address);
}

static int compare_identities(const void *left, const void *right)
{
	const AnnotatedFunction *a = left, *b = right;
	const Frame *x = a->frame, *y = b->frame;
	int order = strcmp(x->function, y->function);
	if (!order)
		order = COMPARE(x->module ? x->module->id + 1 : 0,
				y->module ? y->module->id + 1 : 0);
	if (!order)
		order = COMPARE(a->start, b->start);
	if (!order)
		order = COMPARE(x->inlined, y->inlined);
	return order || x->module ? order : g_strcmp0(x->file, y->file);
}

static int compare_weights(const void *left, const void *right)
{
	const AnnotatedFunction *a = *(AnnotatedFunction *const *)left;
	const AnnotatedFunction *b = *(AnnotatedFunction *const *)right;
	return COMPARE(b->weight.samples, a->weight.samples);
}

/* The strings must be interned. NULL for an unknown line. */
static AnnotatedLine *line_of(AnnotatedFunction *function, const char *name, const char *file,
			      uint32_t number)
{
	if (!file || !number)
		return NULL;
	AnnotatedLine key = { name, file, number },
		      *line = g_tree_lookup(function->line_index, &key);
	if (!line) {
		line = g_memdup2(&key, sizeof key);
		g_tree_insert(function->line_index, line, line);
	}
	return line;
}

static AnnotatedInstruction *add_instruction(AnnotatedFunction *function,
					     AnnotatedInstruction model)
{
	AnnotatedInstruction *instruction = g_memdup2(&model, sizeof model);
	g_tree_insert(function->instruction_index, instruction, instruction);
	return instruction;
}

/* How many frames of the position, from the innermost, are the function or inlined into it. */
static size_t frames_within(const AnnotatedFunction *function, const SourcePosition *position)
{
	size_t count = position->count;
	if (!function->frame->inlined)
		return count;
	while (count &&
	       !(position->frames[count - 1].inlined &&
		 g_str_equal(position->frames[count - 1].function, function->frame->function)))
		count--;
	return count;
}

static void disassemble(Annotator *annotator, AnnotatedFunction *function, Image *image)
{
	Profile *strings = annotator->profile;
	Range code = image_source_at(image, function->frame->address)->function;
	if (image_machine(image) != MACHINE_IN_ELF || !image_bytes(image, code.address, code.size))
		return;
	for (Instruction found; image_next_instruction(image, &code, &found);) {
		const SourcePosition *position = image_source_at(image, found.address);
		size_t depth = frames_within(function, position);
		if (!depth)
			continue;
		g_autofree char *text = image_instruction_text(image, &found);
		AnnotatedInstruction model = { found.address, found.size,
					       profile_intern(strings, text) };
		while (depth--) {
			const SourceFrame *frame = &position->frames[depth];
			model.line = line_of(function, profile_intern(strings, frame->function),
					     profile_intern(strings, frame->file), frame->line);
		}
		add_instruction(function, model);
	}
}

static AnnotatedFunction *function_of(Annotator *annotator, const Stack *stack, uint32_t index)
{
	const Frame *frame = stack->frames[index];
	bool has_start = frame->module && frame->offset != NO_ADDRESS;
	AnnotatedFunction key = { frame, .start = has_start ? frame->address - frame->offset
							    : NO_ADDRESS };
	AnnotatedFunction *function = g_tree_lookup(annotator->functions, &key);
	if (function)
		return function;
	while (stack->frames[index]->inlined && index + 1 < stack->depth)
		key.host = stack->frames[++index];
	key.line_index = g_tree_new_full(compare_lines, (void *)frame->function, g_free, NULL);
	key.instruction_index = g_tree_new_full(compare_instructions, NULL, g_free, NULL);
	function = g_memdup2(&key, sizeof key);
	g_tree_insert(annotator->functions, function, function);
	g_ptr_array_add(annotator->annotation->functions, function);
	Image *image = frame->module ? run_binary(annotator->files, frame->module) : NULL;
	if (image)
		disassemble(annotator, function, image);
	return function;
}

/* Frames are weighed from the leaf up, so the first visit tells whether the sample is its own. */
static void weigh(Weight *weight, const Stack *stack, uint64_t samples, bool is_self)
{
	if (weight->last_stack == stack)
		return;
	weight->last_stack = stack;
	weight->samples += samples;
	weight->self_samples += is_self ? samples : 0;
}

/* `innermost` is the first of the frames that share this frame's instruction. */
static void weigh_frame(Annotator *annotator, const Stack *stack, uint32_t innermost,
			uint32_t index)
{
	uint64_t samples = annotator->annotation->selection->stack_samples[stack->id];
	AnnotatedFunction *function = function_of(annotator, stack, index);
	const Frame *frame = stack->frames[index];
	bool is_self = !callee_of(stack, innermost);
	weigh(&annotator->annotation->weight, stack, samples, is_self);
	weigh(&function->weight, stack, samples, is_self);

	const AnnotatedLine *innermost_line = NULL;
	for (uint32_t i = innermost; i <= index; i++) {
		const Frame *inner = stack->frames[i];
		AnnotatedLine *line = line_of(function, inner->function, inner->file, inner->line);
		if (line)
			weigh(&line->weight, stack, samples, is_self && i == innermost);
		if (i == innermost)
			innermost_line = line;
	}
	if (is_script_frame(frame) || frame->address == NO_ADDRESS)
		return;
	AnnotatedInstruction key = { frame->address, 1, .line = innermost_line };
	AnnotatedInstruction *instruction = g_tree_lookup(function->instruction_index, &key);
	weigh(&(instruction ? instruction : add_instruction(function, key))->weight, stack, samples,
	      is_self);
}

static void weigh_stacks(Annotator *annotator, const bool *matches)
{
	/* Real code nests a few dozen deep; a crafted file must not take quadratic time. */
	enum { MAX_INLINE_DEPTH = 256 };
	for_each (Stack, stack, annotator->profile->stacks) {
		if (!annotator->annotation->selection->stack_samples[stack->id])
			continue;
		for (uint32_t i = 0, innermost = 0; i < stack->depth; i++) {
			const Frame *frame = stack->frames[i];
			if (matches[frame->id])
				weigh_frame(annotator, stack, innermost, i);
			if (!frame->inlined || is_script_frame(frame) ||
			    i - innermost == MAX_INLINE_DEPTH)
				innermost = i + 1;
		}
	}
}

static gboolean collect(void *key, void *value, void *list)
{
	g_ptr_array_add(list, value);
	return FALSE;
}

static GPtrArray *in_order(GTree *tree)
{
	GPtrArray *list = g_ptr_array_new();
	g_tree_foreach(tree, collect, list);
	return list;
}

static void add_lines(Annotator *annotator, AnnotatedFunction *function, const char *file,
		      int64_t first, int64_t last)
{
	for (int64_t number = MAX(first, 1); number <= last; number++) {
		g_autofree char *text = run_source_line(annotator->files, file, number);
		if (text)
			line_of(function, function->frame->function, file, number);
	}
}

static void add_context_lines(Annotator *annotator, AnnotatedFunction *function)
{
	const Frame *frame = function->frame;
	g_autoptr(GPtrArray) known = in_order(function->line_index);
	/* Where there is machine code, its lines tell how far the function goes. */
	int64_t context =
		frame->module && run_binary(annotator->files, frame->module) ? 0 : CONTEXT_LINES;
	const AnnotatedLine *previous = NULL;
	for_each (AnnotatedLine, line, known) {
		if (line->function != frame->function)
			break;
		bool is_near = previous && previous->file == line->file &&
			       line->line - previous->line <= MAX_FILLED_GAP;
		add_lines(annotator, function, line->file,
			  is_near ? previous->line : line->line - context, line->line + context);
		previous = line;
	}
}

static void complete_function(Annotator *annotator, AnnotatedFunction *function)
{
	const Frame *frame = function->frame;
	if (!g_tree_nnodes(function->line_index))
		warnings_add(annotator->annotation->warnings, WARNING_NO_LINES,
			     "%s has no source lines%s.",
			     frame->module ? frame->module->name : frame->function,
			     frame->module
				     ? "; build it with -g, or give its debug file with --debug-dir"
				     : "");
	add_context_lines(annotator, function);
	function->lines = in_order(function->line_index);
	function->instructions = in_order(function->instruction_index);
	for_each (AnnotatedLine, line, function->lines) {
		g_autofree char *text = run_source_line(annotator->files, line->file, line->line);
		line->text = profile_intern(annotator->profile, text);
		if (line->weight.samples)
			check_source_line(annotator->files, frame->module, line->file, line->line);
	}
}

static bool explain_absence(const Profile *profile, const char *glob, bool is_recorded,
			    GError **error)
{
	if (is_recorded)
		return fail(error,
			    "'%s' is only in samples that this view does not rank; try %s--idle, "
			    "or drop --cpu, --thread, --focus, --stalls, --from and --to",
			    glob, profile->task_samples->len ? "--tasks or " : "");
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for_each (Frame, frame, profile->frames)
		g_ptr_array_add(names, (char *)frame->function);
	g_autofree char *near = near_names(glob, names);
	if (near)
		return fail(error, "no sample is in a function '%s'; did you mean %s?", glob, near);
	return fail(error,
		    "no sample is in a function '%s'; `stackshot report --by function` lists "
		    "those that have any",
		    glob);
}

static void function_free(void *data)
{
	AnnotatedFunction *function = data;
	g_ptr_array_unref(function->lines);
	g_ptr_array_unref(function->instructions);
	g_tree_unref(function->line_index);
	g_tree_unref(function->instruction_index);
	g_free(function);
}

Annotation *annotate(Profile *profile, const View *view, const char *glob,
		     const AnnotateOptions *options, GError **error)
{
	g_autoptr(Annotation) annotation = g_new(Annotation, 1);
	*annotation = (Annotation){ glob, select_samples(profile, view), warnings_new(),
				    .functions = g_ptr_array_new_with_free_func(function_free) };
	g_autoptr(RunFiles) files = run_files_new(profile, options, annotation->warnings);
	g_autoptr(GTree) functions = g_tree_new(compare_identities);
	Annotator annotator = { profile, annotation, files, functions };

	g_autofree bool *matches = g_new(bool, profile->frames->len);
	bool is_recorded = false;
	for_each (Frame, frame, profile->frames)
		is_recorded |= matches[frame->id] = function_matches(glob, frame);
	weigh_stacks(&annotator, matches);
	if (!annotation->functions->len) {
		explain_absence(profile, glob, is_recorded, error);
		return NULL;
	}
	g_ptr_array_sort(annotation->functions, compare_weights);
	for_each (AnnotatedFunction, function, annotation->functions)
		complete_function(&annotator, function);
	return g_steal_pointer(&annotation);
}

void annotation_free(Annotation *annotation)
{
	if (!annotation)
		return;
	g_ptr_array_unref(annotation->functions);
	warnings_free(annotation->warnings);
	selection_free(annotation->selection);
	g_free(annotation);
}
