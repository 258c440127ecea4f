#include "runtime/shell/loaded_shell.h"

#include "profile/location.h"
#include "runtime/loaded_runtime.h"
#include "runtime/script_paths.h"

enum { MOST_READS = 4 };

struct LoadedShell {
	AddressSpace *space;
	Shell shell;
	Image *label;
	Profile *files;
	ScriptPaths *paths; /* NULL until it has shown a script */
};

static uint64_t find_symbol(void *program, const char *name)
{
	return loaded_symbol(*(LoadedImage *)program, name);
}

LoadedShell *loaded_shell_new(AddressSpace *space, LoadedImage program, Memory *memory,
			      Profile *files)
{
	Shell shell;
	if (image_word_size(program.image) != 8 || !loaded_symbol(program, SHELL_SIGNATURE) ||
	    !shell_open(&shell, &(Host){ memory, find_symbol, &program }))
		return NULL;
	LoadedShell *loaded = g_new(LoadedShell, 1);
	*loaded = (LoadedShell){ space, shell, image_ref_label(program.image), files };
	return loaded;
}

void loaded_shell_free(LoadedShell *shell)
{
	if (!shell)
		return;
	image_unref_label(shell->label);
	script_paths_free(shell->paths);
	g_free(shell);
}

static GArray *read_once(LoadedShell *shell, const ShellChild *child)
{
	memory_begin_look(shell->shell.memory, address_space_read, shell->space);
	return shell_read(&shell->shell, child);
}

/* Only the innermost line may differ. */
static bool have_same_calls(const GArray *a, const GArray *b)
{
	bool agree = a && b && a->len == b->len;
	for (guint i = 0; agree && i < a->len; i++) {
		const ShellFrame *x = &g_array_index(a, ShellFrame, i);
		const ShellFrame *y = &g_array_index(b, ShellFrame, i);
		agree = g_str_equal(x->function, y->function) && g_str_equal(x->file, y->file) &&
			(i == 0 || x->line == y->line);
	}
	return agree;
}

/* It may be running, so a line counts only between two reads of the same calls. */
static GArray *read_steady(LoadedShell *shell, const ShellChild *child)
{
	g_autoptr(GArray) before = read_once(shell, child);
	for (int reads = 1; reads < MOST_READS; reads++) {
		g_autoptr(GArray) frames = read_once(shell, child);
		if (have_same_calls(before, frames) || (!before && !frames))
			return g_steal_pointer(&frames);
		g_clear_pointer(&before, g_array_unref);
		before = g_steal_pointer(&frames);
	}
	return NULL;
}

static const char *path_of(LoadedShell *shell, const char *file)
{
	if (!shell->paths) {
		shell->paths = script_paths_new(shell->space);
		profile_add_module(shell->files, image_name(shell->label), image_path(shell->label),
				   image_build_id(shell->label));
	}
	return script_paths_recall(shell->paths, file);
}

GArray *loaded_shell_lines(LoadedShell *shell, FramePool *pool, const ShellChild *child)
{
	g_autoptr(GArray) frames = read_steady(shell, child);
	if (!frames)
		return NULL;
	GArray *locations = g_array_sized_new(FALSE, TRUE, sizeof(Location), frames->len);
	g_array_set_size(locations, frames->len);
	for (guint i = 0; i < frames->len; i++) {
		const ShellFrame *frame = &g_array_index(frames, ShellFrame, i);
		g_array_index(locations, Location, i).named =
			frame_pool_add_script(pool, &(Frame){ .function = frame->function,
							      .file = path_of(shell, frame->file),
							      .line = frame->line,
							      .language = LANGUAGE_SHELL });
	}
	return locations;
}
