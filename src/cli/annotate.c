/* stackshot annotate: the lines and instructions of a function, with their samples. */
#include "annotate/files.h"
#include "cli/outputs.h"
#include "saved/read.h"

static const char usage[] =
	"Show the source lines and instructions of a function with their samples.\n"
	"FUNCTION is a name as the report gives it, or a glob. FILE is a saved run, or -.\n"
	"\n"
	"  stackshot -o run.json -- ./prog\n"
	"  stackshot annotate parse_line run.json\n"
	"  stackshot annotate parse_line run.json --binary old/prog --source-dir old/src\n";

static bool set_place(void *target, const char *name, const char *value, GError **error)
{
	AnnotateOptions *options = target;
	bool is_binary = g_str_equal(name, "binary");
	if (!g_file_test(value, is_binary ? G_FILE_TEST_EXISTS : G_FILE_TEST_IS_DIR))
		return fail_usage(error, "--%s %s: there is no such %s", name, value,
				  is_binary ? "file or folder" : "folder");
	g_ptr_array_add(is_binary ? options->binaries : options->source_folders, (char *)value);
	return true;
}

static bool write_annotation(const char *glob, const char *path, const View *view, bool json,
			     AnnotateOptions *options, GError **error)
{
	g_autoptr(Profile) profile = read_saved_run(path, error);
	options->saved_ns = g_str_equal(path, "-") ? 0 : modified_ns(path);
	g_autoptr(Annotation) annotation =
		profile ? annotate(profile, view, glob, options, error) : NULL;
	if (!annotation)
		return false;
	if (json)
		write_annotation_json(annotation, stdout);
	else
		write_annotation_text(annotation, view->all, wants_colour(stdout),
				      terminal_columns(stdout), stdout);
	return finish_stream(stdout, error);
}

static bool run_annotate(int argc, char **argv, GError **error)
{
	static const Option places[] = {
		{ "binary", 0, "PATH",
		  "the sampled program or library, or its folder,\nif it has moved; repeats" },
		{ "source-dir", 0, "DIR", "look here for the source first; repeats" },
		{ NULL },
	};
	g_auto(RecordOptions) naming;
	record_options_init(&naming);
	g_autoptr(GPtrArray) binaries = g_ptr_array_new();
	g_autoptr(GPtrArray) source_folders = g_ptr_array_new();
	AnnotateOptions options = { binaries, source_folders, &naming.debug };
	g_auto(View) view = { 0 };
	g_auto(Operands) operands = { 0 };
	bool json = false;
	const OptionGroup groups[] = {
		{ "Files", places, set_place, &options },
		view_options(&view),
		json_option(&json),
		naming_options(&naming),
		{ NULL },
	};
	if (!parse_arguments(argc, argv, usage, groups, &operands, error))
		return false;
	operands_join(&operands);
	if (operands.words->len != 2)
		return fail_usage(
			error,
			"annotate takes a function and a saved run, as in: annotate main run.json");
	if (view.by != RANK_BY_SITE || view.stacks || wants_values(&view.values))
		return fail_usage(
			error,
			"--by, --split, --args and --stacks do not apply to annotate; use them with report");
	return write_annotation(operands.words->pdata[0], operands.words->pdata[1], &view, json,
				&options, error);
}

int command_annotate(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	return run_annotate(argc, argv, &error) ? STATUS_OK : report_error(error, false);
}
