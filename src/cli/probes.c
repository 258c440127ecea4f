/* stackshot probes: the USDT probes of a file with its libraries, or of running processes. */
#include <string.h>

#include "cli/outputs.h"
#include "image/program_files.h"
#include "process/access.h"
#include "process/address_space.h"
#include "window/probe_list.h"

static const char usage[] =
	"List USDT probes, which --begin, --end and --cancel accept. Nothing is run or stopped.\n"
	"\n"
	"  stackshot probes /usr/bin/ruby          a file, with the libraries that it needs\n"
	"  stackshot probes python3 'gc*'          only the probes that match a glob\n"
	"  stackshot probes -p PID 'hotspot:*'     all that a process has loaded\n"
	"  stackshot probes -c './prog arg'        the program of a command\n";

static bool add_process(ProbeList *list, pid_t pid, ImageCache *cache, GError **error)
{
	g_autoptr(GArray) tids = list_threads(pid);
	g_autoptr(AddressSpace) space = NULL;
	for (size_t i = 0; i < tids->len && !space; i++)
		space = address_space_open(pid, g_array_index(tids, pid_t, i), cache);
	if (!space)
		return check_target(&pid, true, error) &&
		       fail(error, "cannot read the mappings of process %d", pid);
	g_autoptr(GArray) images = address_space_images(space);
	for (size_t i = 0; i < images->len; i++)
		probe_list_add(list, g_array_index(images, LoadedImage, i).image);
	return images->len || fail(error, "none of the files of process %d can be read", pid);
}

static bool add_processes(ProbeList *list, const GArray *pids, GError **error)
{
	ImageCache *cache = image_cache_new();
	bool added = true;
	for (size_t i = 0; i < pids->len && added; i++)
		added = add_process(list, g_array_index(pids, pid_t, i), cache, error);
	image_cache_free(cache);
	return added;
}

/* A bare name is a file here if there is one, except as a command, which only PATH can supply. */
static bool add_program(ProbeList *list, const char *name, bool is_command, GError **error)
{
	bool is_here = !is_command && g_file_test(name, G_FILE_TEST_IS_REGULAR);
	g_autofree char *in_path =
		is_here || strchr(name, '/') ? NULL : g_find_program_in_path(name);
	if (!in_path && !g_file_test(name, G_FILE_TEST_EXISTS) && !strchr(name, '/'))
		return fail(error, "%s is neither a file here nor a program in PATH%s", name,
			    g_ascii_isdigit(*name) ? "; for a process, use -p" : "");
	g_auto(ProgramFiles) files = { 0 };
	if (!program_files_find(in_path ? in_path : name, &files, error))
		return false;
	for_each (Image, image, files.images) {
		probe_list_add(list, image);
		list->may_load_more |= image_can_load_code(image);
	}
	for_each (const char, library, files.missing)
		g_ptr_array_add(list->missing, g_strdup(library));
	return true;
}

static bool add_selected(RecordOptions *options, GError **error)
{
	for_each (const Selector, selector, options->selectors) {
		g_autoptr(GArray) pids = selector_find(selector, error);
		if (!pids)
			return false;
		g_array_append_vals(options->pids, pids->data, pids->len);
	}
	return true;
}

static bool fill_list(ProbeList *list, const RecordOptions *options, const Operands *operands,
		      GError **error)
{
	char **dashes = operands->after_dashes, **words = (char **)operands->words->pdata;
	const char *command = options->launch.argv ? options->launch.argv[0]
			      : dashes		   ? *dashes
						   : NULL;
	size_t files = !command && !options->pids->len;
	if (command && options->pids->len)
		return fail_usage(error, "give either -p or a command, not both");
	if (operands->words->len < files)
		return fail_usage(error, "probes needs a file, -p PID or -c COMMAND; see --help");
	if (operands->words->len > files + 1)
		return fail_usage(error, "unexpected '%s'; probes takes one glob, in quotes",
				  words[files + 1]);
	list->glob = operands->words->len > files ? words[files] : NULL;
	if (options->pids->len)
		return add_processes(list, options->pids, error);
	return add_program(list, files ? words[0] : command, !files, error);
}

int command_probes(int argc, char **argv)
{
	g_auto(RecordOptions) options;
	record_options_init(&options);
	g_auto(Operands) operands = { 0 };
	bool json = false;
	static const Option targets[] = {
		{ "pid", 'p', "PID", "the files that this process has loaded; repeats" },
		{ "command", 'c', "COMMAND", "the program that this command would start" },
		{ NULL },
	};
	OptionGroup groups[] = {
		target_options(&options), json_option(&json), naming_options(&options), { NULL }
	};
	groups[0].options = targets;
	g_autoptr(GError) error = NULL;
	g_auto(ProbeList) list = probe_list_new(&options.debug);
	if (!parse_arguments(argc, argv, usage, groups, &operands, &error) ||
	    !add_selected(&options, &error) || !fill_list(&list, &options, &operands, &error))
		return report_error(error, false);
	if (json)
		probe_list_write_json(&list, stdout);
	else
		probe_list_write_text(&list, stdout, wants_colour(stdout));
	return finish_stream(stdout, &error) ? STATUS_OK : report_error(error, false);
}
