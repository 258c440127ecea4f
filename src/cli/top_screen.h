/* The live view's terminal: a title, a body that scrolls, and a line at the foot. */
#pragma once

#include "base/base.h"

#define CTRL_KEY(letter) ((letter)-0x40)

/* Keys that are no character. */
enum {
	PRESS_NONE = -1,
	PRESS_HANGUP = -2, /* the terminal is gone */
	PRESS_RESIZE = -3,
	PRESS_UP = -4,
	PRESS_DOWN = -5,
	PRESS_LEFT = -6,
	PRESS_RIGHT = -7,
	PRESS_PAGE_UP = -8,
	PRESS_PAGE_DOWN = -9,
	PRESS_HOME = -10,
	PRESS_END = -11,
	PRESS_ENTER = -12,
	PRESS_BACKSPACE = -13,
	PRESS_ESCAPE = -14,
	PRESS_OTHER = -15,
};

typedef struct {
	const char *title, *foot;
	char **lines; /* printable but for SGR colour codes */
	int first_line, first_column;
	int chosen_line; /* -1 for none */
	bool is_typing; /* in the foot */
} Picture;

/* Whether screen_open can be expected to work. Leaves the terminal alone. */
bool screen_check(GError **error);
/* Until screen_close, the terminal is also put back on Ctrl-Z and on a fatal signal. */
bool screen_open(GError **error);
void screen_close(void);

int screen_columns(void);
int screen_body_lines(void);
void screen_draw(const Picture *picture);
/* A Unicode character or one of PRESS_*. It does not wait. */
int screen_next_key(void);
