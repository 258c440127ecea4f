#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/cli.h"
#include "profile/mask.h"

int report_error(const GError *error, bool launching)
{
	g_autofree char *masked = mask_text(error->message), *message = printable(masked);
	fprintf(stderr, "stackshot: %s\n", message);
	switch (error->domain == STACKSHOT_ERROR ? error->code : ERROR_FAILED) {
	case ERROR_USAGE:
		return STATUS_USAGE;
	case ERROR_NOT_FOUND:
		return 127;
	case ERROR_NOT_EXECUTABLE:
		return 126;
	default:
		return launching ? STATUS_LAUNCHER_FAILED : STATUS_FAILED;
	}
}

static bool is_capable_terminal(FILE *stream)
{
	return isatty(fileno(stream)) && g_strcmp0(getenv("TERM"), "dumb") != 0;
}

bool wants_colour(FILE *stream)
{
	const char *refusal = getenv("NO_COLOR");
	return is_capable_terminal(stream) && !(refusal && *refusal);
}

int terminal_columns(FILE *stream)
{
	struct winsize size;
	return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void show_progress(const char *text)
{
	static bool showing;
	bool in_foreground = tcgetpgrp(STDERR_FILENO) == getpgrp();
	if (!is_capable_terminal(stderr) || !in_foreground || (!text && !showing))
		return;
	/* The cursor goes back to the margin, so a launched program's output overwrites ours. */
	int columns = terminal_columns(stderr);
	fprintf(stderr, "\r%.*s\033[K\r", columns ? columns - 1 : 79, text ? text : "");
	fflush(stderr);
	showing = text;
}
