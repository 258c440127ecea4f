#include "image/kept_names.h"

#include "image/debug_problem.h"

/* A file this small is read whole at its first sample. It can then be closed the moment that its
 * process ends, and keeps its names even if it is overwritten in that moment. */
enum { SMALL_FILE_BYTES = 1 << 20 };

typedef struct {
	Question question;
	Answer answer;
	bool is_answered;
	guint holds;
} Entry;

/* While its task runs, all of it belongs to that task. */
typedef struct {
	Image *reader;
	const DebugOptions *options;
	GArray *entries; /* of Entry; none are answered if debuginfod has yet to be asked */
	ImageTraits traits;
	bool is_answered;
} Batch;

typedef struct {
	Image *image;
	GHashTable *entries;
	GStringChunk *strings;
	ImageTraits traits;
	Image *copy; /* once there is one, it answers everything */
	Batch batch;
	BackgroundTask *task;
} KeptNames;

static const char names_key;

static guint question_hash(const void *question)
{
	return g_int64_hash(&((const Question *)question)->address);
}

static gboolean questions_equal(const void *first, const void *second)
{
	const Question *a = first, *b = second;
	return a->subject == b->subject && a->address == b->address;
}

static void entry_free(void *entry)
{
	g_free((void *)((Entry *)entry)->answer.position);
	g_free(entry);
}

static void end_task(KeptNames *names)
{
	g_clear_pointer(&names->task, background_task_release);
	g_clear_pointer(&names->batch.entries, g_array_unref);
}

static void names_free(void *data)
{
	KeptNames *names = data;
	if (names->task)
		background_task_wait(names->task);
	end_task(names);
	image_unref(names->copy);
	g_hash_table_unref(names->entries);
	g_string_chunk_free(names->strings);
	g_free(names);
}

static KeptNames *names_of(Image *image)
{
	KeptNames *names = image_attachment(image, &names_key);
	if (!names) {
		names = g_new(KeptNames, 1);
		*names = (KeptNames){ image,
				      g_hash_table_new_full(question_hash, questions_equal, NULL,
							    entry_free),
				      g_string_chunk_new(256) };
		image_attach_to_label(image, &names_key, names, names_free);
	}
	return names;
}

static Entry *entry_for(KeptNames *names, Question question)
{
	Entry *entry = g_hash_table_lookup(names->entries, &question);
	if (!entry) {
		entry = g_memdup2(&(Entry){ question }, sizeof *entry);
		g_hash_table_insert(names->entries, &entry->question, entry);
	}
	return entry;
}

void kept_names_expect(Image *image, Question question)
{
	image_read_whole(image, SMALL_FILE_BYTES);
	entry_for(names_of(image), question)->holds++;
}

void kept_names_hold(Image *image, Question question)
{
	kept_names_expect(image_ref_label(image), question);
}

void kept_names_release(Image *image, Question question)
{
	KeptNames *names = names_of(image);
	if (!--entry_for(names, question)->holds)
		g_hash_table_remove(names->entries, &question);
	image_unref_label(image);
}

static const char *keep_text(KeptNames *names, const char *text)
{
	return text ? g_string_chunk_insert_const(names->strings, text) : NULL;
}

static SourcePosition *copy_position(KeptNames *names, const SourcePosition *position)
{
	SourcePosition *copy =
		g_memdup2(position, sizeof *position + position->count * sizeof(SourceFrame));
	for (SourceFrame *frame = copy->frames; frame < copy->frames + copy->count; frame++) {
		frame->function = keep_text(names, frame->function);
		frame->full_name = keep_text(names, frame->full_name);
		frame->file = keep_text(names, frame->file);
	}
	return copy;
}

static void keep_answer(KeptNames *names, Entry *entry, Answer answer)
{
	entry->answer = (Answer){ answer.position ? copy_position(names, answer.position) : NULL,
				  keep_text(names, answer.variable), answer.has_inlined_copies };
	entry->is_answered = true;
}

static void keep_problems(KeptNames *names)
{
	size_t count = 0;
	const DebugProblem *problems =
		names->copy ? image_debug_problems(names->copy, &count) : NULL;
	for (size_t i = 0; i < count; i++)
		image_add_debug_problem(names->image, problems[i].code, "%s", problems[i].message);
}

static void answer_batch(void *data)
{
	Batch *batch = data;
	batch->is_answered = image_load_local_debug_info(batch->reader, batch->options);
	if (batch->is_answered) {
		for (guint i = 0; i < batch->entries->len; i++) {
			Entry *entry = &g_array_index(batch->entries, Entry, i);
			entry->answer = image_answer(batch->reader, entry->question);
		}
		batch->traits = image_traits(batch->reader);
	}
	image_close_with_debug_files(batch->reader);
}

static void collect_batch(KeptNames *names)
{
	if (!names->task)
		return;
	background_task_wait(names->task);
	const Batch *batch = &names->batch;
	if (batch->is_answered) {
		for (guint i = 0; i < batch->entries->len; i++) {
			const Entry *answered = &g_array_index(batch->entries, Entry, i);
			Entry *entry = g_hash_table_lookup(names->entries, &answered->question);
			if (entry)
				keep_answer(names, entry, answered->answer);
		}
		names->traits = batch->traits;
		keep_problems(names);
	}
	end_task(names);
}

const Answer *kept_names_answer(Image *image, Question question, const DebugOptions *options)
{
	KeptNames *names = names_of(image);
	Entry *entry = entry_for(names, question);
	if (!entry->is_answered)
		collect_batch(names);
	if (entry->is_answered)
		return &entry->answer;

	Image *reader = names->copy ?: image;
	image_move_descriptors(image, reader);
	image_load_debug_info(reader, options);
	keep_answer(names, entry, image_answer(reader, question));
	names->traits = image_traits(reader);
	keep_problems(names);
	image_move_descriptors(reader, image);
	return &entry->answer;
}

ImageTraits kept_names_traits(Image *image)
{
	return names_of(image)->traits;
}

static gboolean is_unanswered(void *question, void *entry, void *unused)
{
	return !((Entry *)entry)->is_answered;
}

bool kept_names_have_questions(Image *image)
{
	const KeptNames *names = image_attachment(image, &names_key);
	return names && g_hash_table_find(names->entries, is_unanswered, NULL);
}

static void list_if_unanswered(void *question, void *entry, void *list)
{
	if (is_unanswered(question, entry, NULL))
		g_array_append_vals(list, entry, 1);
}

void kept_names_let_go(Image *image, const DebugOptions *options, Background *background)
{
	KeptNames *names = names_of(image);
	collect_batch(names);
	if (kept_names_have_questions(image)) {
		if (background && !names->copy)
			names->copy = image_copy(image);
		names->batch = (Batch){ names->copy ?: image, options,
					g_array_new(FALSE, FALSE, sizeof(Entry)) };
		g_hash_table_foreach(names->entries, list_if_unanswered, names->batch.entries);
		image_move_descriptors(image, names->batch.reader);
		names->task = background_start(names->copy ? background : NULL, answer_batch,
					       &names->batch);
	} else if (names->copy) {
		image_close_with_debug_files(names->copy);
	}
	image_close_with_debug_files(image);
}

bool kept_names_are_busy(Image *image)
{
	KeptNames *names = image_attachment(image, &names_key);
	if (names && names->task && background_task_is_done(names->task))
		collect_batch(names);
	return names && names->task;
}

void kept_names_shrink(Image *image, Background *background)
{
	KeptNames *names = names_of(image);
	if (names->copy)
		background_task_release(background_start(background, (GDestroyNotify)image_unref,
							 g_steal_pointer(&names->copy)));
}
