/* The input is a core file, which goes all the way to a report. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/open_files.h"
#include "record/recorder.h"
#include "text/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_close int fd = memfd_create("core", 0);
	g_assert_true(write(fd, data, size) == (ssize_t)size);
	g_auto(RecordOptions) options;
	record_options_init(&options);
	options.core = descriptor_path(fd);
	View view = { .stacks = true, .values.all_arguments = true };
	record_options_serve_view(&options, &view);
	g_autoptr(GError) error = NULL;
	g_autoptr(Recorder) recorder = recorder_start(&options, &error);
	g_assert_true(!recorder != !error);
	if (!recorder)
		return 0;
	g_autoptr(Profile) profile = recorder_profile(recorder, NULL);
	g_assert_true(profile->samples->len > 0);
	FILE *nowhere = fopen("/dev/null", "w");
	write_text(&(Report){ profile, &view }, nowhere, NULL);
	fclose(nowhere);
	return 0;
}
