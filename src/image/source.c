#include "image/source.h"

#include <inttypes.h>
#include <string.h>

#include "image/debug_file.h"
#include "image/debug_problem.h"
#include "image/demangle.h"
#include "image/dwarf_calls.h"
#include "image/go_table.h"
#include "image/plt.h"
#include "image/short_name.h"
#include "image/unwind_table.h"

typedef struct {
	Image *image;
	bool is_loaded, awaits_debuginfod, is_closed;
	bool was_stripped, wants_locations;
	Image *debug_file, *shared_file; /* either may be NULL */
	bool tried_dwarf;
	DwarfFile *dwarf;
	DwarfIndex *index;
	GHashTable *positions; /* by address */
	GHashTable *symbol_names; /* of SourceFrame, by symbol */
	GStringChunk *strings;
} Source;

static void source_free(void *data)
{
	Source *source = data;
	dwarf_index_free(source->index);
	dwarf_file_close(source->dwarf);
	image_unref(source->debug_file);
	image_unref(source->shared_file);
	g_hash_table_unref(source->positions);
	g_hash_table_unref(source->symbol_names);
	g_string_chunk_free(source->strings);
	g_free(source);
}

static const char source_key;

static Source *source_of(Image *image)
{
	Source *source = image_attachment(image, &source_key);
	if (!source) {
		source = g_new(Source, 1);
		*source = (Source){
			image,
			.positions = g_hash_table_new_full(NULL, NULL, NULL, g_free),
			.symbol_names =
				g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
			.strings = g_string_chunk_new(4096),
		};
		image_attach(image, &source_key, source, source_free);
	}
	return source;
}

static Image *file_with_dwarf(const Source *source)
{
	Image *file = source->debug_file ? source->debug_file : source->image;
	return image_has_dwarf(file) ? file : NULL;
}

static void adopt_debug_file(Source *source, Image *file)
{
	if (!file)
		return;
	if (source->debug_file)
		image_close(source->debug_file); /* its symbols keep it alive */
	image_unref(source->debug_file);
	source->debug_file = file;
	if (source->was_stripped)
		image_add_symbols_of(source->image, file);
}

/* Looks only for what is still missing. */
static void find_debug_files(Source *source, const DebugOptions *options)
{
	Image *image = source->image;
	/* What the user points to comes first: the image's own may be unreadable or partial. */
	bool has_own = image_confirm_intact(image, image) && image_has_dwarf(image);
	bool has_found = source->debug_file && image_has_dwarf(source->debug_file);
	if (!has_found && !has_own)
		adopt_debug_file(source, find_debug_file(image, options));
	else if (!has_found && options->directories)
		adopt_debug_file(source, find_replacement_debug_file(image, options));
	if (file_with_dwarf(source))
		source->shared_file =
			find_shared_debug_file(image, file_with_dwarf(source), options);
}

static void load_first(Source *source, const DebugOptions *options)
{
	Image *image = source->image;
	source->is_loaded = true;
	source->wants_locations = options->with_locations;
	source->was_stripped = image_is_stripped(image);
	find_debug_files(source, options);

	g_autoptr(Image) mini = image_is_stripped(image) ? unpack_mini_debug_file(image) : NULL;
	if (mini)
		image_add_symbols_of(image, mini);
	if (image_is_stripped(image) && image_is_go(image))
		image_add_symbols(image, image_go_symbols(image));
}

static void reopen_debug_files(Source *source)
{
	if (source->is_closed && source->debug_file)
		reopen_debug_file(source->image, source->debug_file);
	if (source->is_closed && source->shared_file)
		reopen_debug_file(source->image, source->shared_file);
	source->is_closed = false;
}

void image_load_debug_info(Image *image, const DebugOptions *options)
{
	static const DebugOptions defaults;
	options = options ? options : &defaults;
	Source *source = source_of(image);
	if (!source->is_loaded) {
		load_first(source, options);
	} else if (source->awaits_debuginfod) {
		source->awaits_debuginfod = false;
		image_forget_debug_problem(image, WARNING_MISSING_DEBUG_FILE);
		find_debug_files(source, options);
		if (file_with_dwarf(source))
			image_forget_debug_problem(image, WARNING_STALE_DEBUG_FILE);
	} else {
		reopen_debug_files(source);
	}
}

bool image_load_local_debug_info(Image *image, const DebugOptions *options)
{
	Source *source = source_of(image);
	if (source->is_loaded) {
		reopen_debug_files(source);
		return !source->awaits_debuginfod;
	}
	load_first(source, &(DebugOptions){ options->directories, false, options->with_locations });
	bool lacks_file = file_with_dwarf(source)
				  ? image_has_debug_problem(image, WARNING_MISSING_DEBUG_FILE)
				  : image_build_id(image) != NULL;
	source->awaits_debuginfod = options->debuginfod && lacks_file;
	if (!source->awaits_debuginfod)
		return true;
	image_read_whole(image, MAX_READ_BYTES);
	if (source->debug_file)
		image_read_whole(source->debug_file, MAX_READ_BYTES);
	return false;
}

void image_close_with_debug_files(Image *image)
{
	image_close(image);
	Source *source = image_attachment(image, &source_key);
	if (!source)
		return;
	source->is_closed = true;
	if (source->debug_file)
		image_close(source->debug_file);
	if (source->shared_file)
		image_close(source->shared_file);
}

/* Inflating DWARF takes long, and Go's code does not need it. */
static DwarfIndex *index_of(Source *source)
{
	if (source->is_loaded && !source->tried_dwarf && file_with_dwarf(source)) {
		source->tried_dwarf = true;
		source->dwarf = dwarf_file_open(source->image, file_with_dwarf(source),
						source->shared_file, source->wants_locations);
		if (source->dwarf)
			source->index = dwarf_index_new(source->image, source->dwarf);
	}
	return source->index;
}

DwarfIndex *image_dwarf_index(Image *image)
{
	Source *source = source_of(image);
	return index_of(source) && dwarf_file_handle(source->dwarf) ? source->index : NULL;
}

bool image_is_warm_at(Image *image, uint64_t address)
{
	const Source *source = source_of(image);
	if (!source->is_loaded || source->is_closed || source->awaits_debuginfod)
		return false;
	if (source->index)
		return dwarf_index_has_read(source->index, address);
	return g_hash_table_size(source->positions) &&
	       (source->tried_dwarf || !file_with_dwarf(source));
}

static const char *keep(Source *source, const char *text)
{
	return text ? g_string_chunk_insert_const(source->strings, text) : NULL;
}

static const char *take(Source *source, char *text)
{
	g_autofree char *owned = text;
	return keep(source, owned);
}

static void name_by_symbol(Source *source, SourceFrame *frame, const char *symbol)
{
	SourceFrame *names = g_hash_table_lookup(source->symbol_names, symbol);
	if (!names) {
		names = g_new(SourceFrame, 1);
		*names = (SourceFrame){ take(source, demangle_short(symbol)),
					take(source, demangle_full(symbol)) };
		g_hash_table_insert(source->symbol_names, g_strdup(symbol), names);
	}
	frame->function = names->function;
	frame->full_name = names->full_name;
}

static void name_by_dwarf(Source *source, SourceFrame *frame, const DwarfCall *call)
{
	if (call->name) {
		frame->full_name = keep(source, call->name);
		frame->function =
			take(source, call->syntax == SYNTAX_RUST ? shorten_rust_name(call->name)
								 : shorten_cxx_name(call->name));
	} else if (call->linkage_name) {
		name_by_symbol(source, frame, call->linkage_name);
	}
}

/* libc inlines __libc_read and __GI___fcntl64, which its users know as read and fcntl64. */
static void prefer_public_alias(Source *source, SourceFrame *frame)
{
	if (!frame->function || frame->function[0] != '_' || strstr(frame->function, "::"))
		return;
	frame->function = take(source, demangle_short(frame->function));
	const char *prefixes[] = { "__libc_", "_IO_new_", "_IO_", "___", "__" };
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		if (!g_str_has_prefix(frame->function, prefixes[i]))
			continue;
		const Symbol *inner = image_symbol_named(source->image, frame->function);
		const Symbol *public =
			inner ? image_symbol_at(source->image, inner->address) : NULL;
		if (public && public->is_function && public->address == inner->address)
			frame->function = take(source, demangle_short(public->name));
		return;
	}
}

static SourcePosition *position_new(size_t count)
{
	SourcePosition *position = g_malloc0(sizeof *position + count * sizeof(SourceFrame));
	position->count = count;
	for (size_t i = 0; i + 1 < count; i++)
		position->frames[i].inlined = true;
	return position;
}

static SourcePosition *position_in_go(Source *source, uint64_t address)
{
	GoFrame frame;
	g_autoptr(GArray) calls = image_go_calls_at(source->image, address);
	if (!calls || !image_go_frame_at(source->image, address, &frame))
		return NULL;
	SourcePosition *position = position_new(calls->len);
	position->function = frame.code;
	for (guint i = 0; i < calls->len; i++) {
		const GoCall *call = &g_array_index(calls, GoCall, i);
		position->frames[i] =
			(SourceFrame){ take(source, shorten_go_name(call->function)),
				       call->function, call->file, call->line, i + 1 < calls->len };
	}
	return position;
}

static SourcePosition *position_in_plt(Source *source, uint64_t address)
{
	Range stub;
	const char *target;
	if (!image_plt_stub_at(source->image, address, &stub, &target))
		return NULL;
	SourcePosition *position = position_new(1);
	SourceFrame *frame = &position->frames[0];
	position->function = stub;
	if (target) {
		name_by_symbol(source, frame, target);
		frame->function = take(source, g_strconcat(frame->function, "@plt", NULL));
		frame->full_name = take(source, g_strconcat(frame->full_name, "@plt", NULL));
	} else {
		frame->function = frame->full_name = "@plt";
	}
	return position;
}

/* Completes *code, which may be empty, with the extent of the function. */
static const Symbol *function_symbol(Image *image, uint64_t address, const char *preferred,
				     Range *code)
{
	const Symbol *symbol = image_symbol_at_preferring(image, address, preferred);
	if (symbol && symbol->size) {
		*code = (Range){ symbol->address, symbol->size };
		return symbol;
	}
	if (!code->size && !image_unwind_range(image, address, code)) {
		*code = (Range){ 0 };
		return image_label_before(image, address, code);
	}
	symbol = image_symbol_at(image, code->address);
	return symbol && !symbol->size ? symbol : NULL;
}

/* The symbol is the better name, being the public one, unless it is not how the source spells it:
 * Fortran's leaf_ and MAIN__, or a symbol too long to demangle. */
static void name_function(Source *source, SourcePosition *position, const DwarfCall *call,
			  uint64_t address)
{
	SourceFrame *frame = &position->frames[position->count - 1];
	const char *preferred = call->linkage_name ? call->linkage_name : call->name;
	const Symbol *symbol =
		function_symbol(source->image, address, preferred, &position->function);
	if (symbol)
		name_by_symbol(source, frame, symbol->name);
	if (!symbol || call->syntax == SYNTAX_FORTRAN || is_mangled(frame->function))
		name_by_dwarf(source, frame, call);

	/* Its unwind entry starts a byte before its symbol, which has no size and is not exported.
	 */
	UnwindEntry entry;
	if (!frame->function && image_unwind_entry(source->image, address, &entry) &&
	    entry.is_signal_trampoline)
		name_by_symbol(source, frame, "__restore_rt");

	/* __strlen_avx2 is strlen, and has no symbol at all in a stripped libc. */
	if (position->function.size &&
	    (!frame->function || g_str_has_prefix(frame->function, "__"))) {
		const Symbol *ifunc =
			image_ifunc_implemented_at(source->image, position->function.address);
		const char *own_name = frame->full_name;
		if (ifunc)
			name_by_symbol(source, frame, ifunc->name);
		if (own_name)
			frame->full_name = own_name;
	}
}

static SourcePosition *position_in_function(Source *source, uint64_t address)
{
	Range code = { 0 };
	g_autoptr(GArray) calls =
		index_of(source) ? dwarf_calls_at(source->index, address, &code) : NULL;
	SourcePosition *position = position_new(calls ? calls->len : 1);
	position->function = code;
	const DwarfCall *call = &(DwarfCall){ 0 };
	for (guint i = 0; calls && i < calls->len; i++) {
		SourceFrame *frame = &position->frames[i];
		call = &g_array_index(calls, DwarfCall, i);
		frame->file = keep(source, call->file);
		frame->line = call->line;
		if (frame->inlined) {
			name_by_dwarf(source, frame, call);
			prefer_public_alias(source, frame);
		}
	}
	name_function(source, position, call, address);
	return position;
}

static void name_the_rest(Source *source, SourcePosition *position, uint64_t address)
{
	uint64_t start = position->function.size ? position->function.address : address;
	for (size_t i = 0; i < position->count; i++) {
		SourceFrame *frame = &position->frames[i];
		if (frame->function)
			continue;
		frame->function = frame->full_name =
			frame->inlined
				? "[inlined]"
				: take(source, g_strdup_printf("%s+0x%" PRIx64,
							       image_name(source->image), start));
	}
}

const SourcePosition *image_source_at(Image *image, uint64_t address)
{
	Source *source = source_of(image);
	SourcePosition *position =
		g_hash_table_lookup(source->positions, GSIZE_TO_POINTER(address));
	if (position)
		return position;
	position = position_in_go(source, address);
	if (!position)
		position = position_in_plt(source, address);
	if (!position)
		position = position_in_function(source, address);
	name_the_rest(source, position, address);
	g_hash_table_insert(source->positions, GSIZE_TO_POINTER(address), position);
	return position;
}
