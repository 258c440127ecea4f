#include "cli/program_output.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEPT_BYTES = 16 << 20, TAIL_BYTES = 1 << 16, STREAMS = 3 };

static int open_nameless_file(GError **error)
{
	g_autofree char *path = NULL;
	int fd = g_file_open_tmp("stackshot-XXXXXX", &path, error);
	if (fd < 0)
		return -1;
	unlink(path);
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	fcntl(fd, F_SETFL, O_APPEND);
	return fd;
}

Recorder *start_off_terminal(const RecordOptions *options, ProgramOutput *output, GError **error)
{
	if (!options->launch.argv)
		return recorder_start(options, error);
	auto_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (nothing < 0) {
		(void)fail_with_errno(error, "cannot open /dev/null");
		return NULL;
	}
	output->fd = open_nameless_file(error);
	if (output->fd < 0)
		return NULL;

	int ours[STREAMS];
	for (int fd = 0; fd < STREAMS; fd++) {
		ours[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STREAMS) : -1;
		if (ours[fd] >= 0)
			dup2(fd == STDIN_FILENO ? nothing : output->fd, fd);
	}
	Recorder *recorder = recorder_start(options, error);
	for (int fd = 0; fd < STREAMS; fd++) {
		if (ours[fd] >= 0)
			dup2(ours[fd], fd);
		close_descriptor(&ours[fd]);
	}
	return recorder;
}

static off_t size_of(const ProgramOutput *output)
{
	struct stat status;
	return fstat(output->fd, &status) ? 0 : status.st_size;
}

void program_output_trim(ProgramOutput *output)
{
	off_t excess = size_of(output) - KEPT_BYTES;
	if (excess > output->dropped &&
	    !fallocate(output->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, excess))
		output->dropped = excess;
}

char *program_output_tail(const ProgramOutput *output)
{
	g_autofree char *bytes = g_malloc(TAIL_BYTES);
	ssize_t size = pread(output->fd, bytes, TAIL_BYTES, MAX(size_of(output) - TAIL_BYTES, 0));
	g_autofree char *text = g_utf8_make_valid(bytes, MAX(size, 0));
	/* Colours, and what a progress bar has overwritten. */
	g_autoptr(GRegex) unwanted =
		g_regex_new("\\x1b\\[[0-9;]*[mK]|\\r(?=\\n)|(?<![^\\n])[^\\n]*\\r(?=[^\\n])",
			    G_REGEX_NEWLINE_LF, 0, NULL);
	g_autofree char *plain = g_regex_replace_literal(unwanted, text, -1, 0, "", 0, NULL);
	g_auto(GStrv) lines = g_strsplit(plain ? plain : text, "\n", -1);
	for (char **line = lines; *line; line++) {
		g_autofree char *raw = g_strdelimit(*line, "\t\r", ' ');
		*line = printable(raw);
	}
	return g_strjoinv("\n", lines);
}

void program_output_relay(ProgramOutput *output)
{
	if (output->relayed < output->dropped) {
		fprintf(stderr,
			"stackshot: only the last %d MiB of the program's output were kept\n",
			KEPT_BYTES >> 20);
		output->relayed = output->dropped;
	}
	char bytes[BUFSIZ];
	ssize_t size;
	for (off_t end = size_of(output);
	     output->relayed < end &&
	     (size = pread(output->fd, bytes, sizeof bytes, output->relayed)) > 0;
	     output->relayed += size)
		fwrite(bytes, 1, size, stdout);
	fflush(stdout);
}
