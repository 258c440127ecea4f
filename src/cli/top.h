/* The state of the live view, which keys change and pages show. */
#pragma once

#include "analysis/view.h"
#include "cli/program_output.h"
#include "cli/top_screen.h"

typedef enum { PAGE_REPORT, PAGE_THREADS, PAGE_OUTPUT, PAGE_HELP } TopPage;
typedef enum { PROMPT_NONE, PROMPT_FOCUS, PROMPT_SAVE, PROMPT_REPLACE } Prompt;

typedef struct {
	Recorder *recorder;
	Profile *profile; /* what the screen shows */
	View *view;
	ProgramOutput output;
	int64_t refresh_due_ns, refresh_cost_ns;
	bool paused, ended, quitting;

	TopPage page;
	char **lines; /* of the page; NULL when they are to be made again */
	int first_line, first_column;
	bool follows_end; /* of the output, as it grows */
	GArray *tids; /* on the page of threads, one for each line; 0 stands for all */
	int chosen_line;

	Prompt prompt;
	GString *typed;
	char *notice; /* in the foot until the next key */
} Top;

void top_press(Top *top, int key);
void top_draw(Top *top);

static inline void top_outdate_page(Top *top)
{
	g_clear_pointer(&top->lines, g_strfreev);
}
