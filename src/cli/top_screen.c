#include "cli/top_screen.h"

#define NCURSES_WIDECHAR 1
#include <fcntl.h>
#include <locale.h>
#include <ncurses.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <term.h>
#include <unistd.h>
#include <wchar.h>

#undef lines /* term.h makes a macro of each capability's name */

enum { BAR_LINES = 2, ESCAPE_DELAY_MS = 25, ANSI_COLOURS = 8 };

static SCREEN *screen;
static FILE *keyboard;

/* Standard input may be a pipe that is meant for the launched program. */
static FILE *open_keyboard(void)
{
	return isatty(STDIN_FILENO) ? fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r")
				    : fopen("/dev/tty", "re");
}

bool screen_check(GError **error)
{
	FILE *trial = isatty(STDOUT_FILENO) ? open_keyboard() : NULL;
	if (!trial)
		return fail_usage(error, "top needs a terminal; for a report without one, leave "
					 "out the word top");
	fclose(trial);
	int found;
	bool can_draw = setupterm(NULL, STDOUT_FILENO, &found) == OK && cursor_address;
	if (cur_term)
		del_curterm(cur_term);
	const char *name = getenv("TERM");
	return can_draw ||
	       fail_usage(error, "top cannot draw on a terminal of type '%s'; try TERM=xterm",
			  name ? name : "");
}

static void restore_and_die(int number)
{
	endwin(); /* NOLINT(bugprone-signal-handler): the process is lost anyway */
	raise(number);
}

static bool is_fatal(int number)
{
	return number != SIGCHLD && number != SIGCONT && number != SIGTSTP && number != SIGTTIN &&
	       number != SIGTTOU && number != SIGURG && number != SIGWINCH;
}

static void replace_fatal_handlers(sighandler_t old, sighandler_t new)
{
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;
		if (is_fatal(number) && !sigaction(number, NULL, &action) &&
		    action.sa_handler == old)
			sigaction(
				number,
				&(struct sigaction){ .sa_handler = new, .sa_flags = SA_RESETHAND },
				NULL);
	}
}

bool screen_open(GError **error)
{
	setlocale(LC_CTYPE, "");
	keyboard = open_keyboard();
	/* ncurses would keep to these after a resize. A launched program has its copy by now. */
	g_unsetenv("COLUMNS");
	g_unsetenv("LINES");
	screen = keyboard ? newterm(NULL, stdout, keyboard) : NULL;
	if (!screen)
		return fail(error, "cannot set up the terminal");
	replace_fatal_handlers(SIG_DFL, restore_and_die);
	cbreak();
	noecho();
	nonl();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	if (start_color() == OK && use_default_colors() == OK)
		for (int colour = 0; colour < ANSI_COLOURS; colour++)
			init_pair((short)(colour + 1), (short)colour, -1);
	return true;
}

void screen_close(void)
{
	endwin();
	replace_fatal_handlers(restore_and_die, SIG_DFL);
	/* ncurses 6.4 leaves its handlers in place, and they would bring the screen back. */
	signal(SIGTSTP, SIG_DFL);
	signal(SIGWINCH, SIG_DFL);
	delscreen(screen);
	fclose(keyboard);
	setlocale(LC_CTYPE, "C");
}

int screen_columns(void)
{
	return COLS;
}

int screen_body_lines(void)
{
	return MAX(LINES - BAR_LINES, 1);
}

/* Follows the parameters of an SGR code, and returns the code's last byte. */
static const char *apply_colour_code(const char *at, attr_t plain)
{
	do {
		char *end;
		long code = strtol(at + 1, &end, 10);
		at = end;
		if (code == 0)
			attrset(plain);
		else if (code == 1 || code == 2)
			attron(code == 1 ? A_BOLD : A_DIM);
		else if (code >= 30 && code < 30 + ANSI_COLOURS)
			color_set((short)(code - 30 + 1), NULL);
	} while (*at == ';');
	return *at ? at : at - 1;
}

/* Clips the text, and fills the rest of the line. Returns the column at which the text ends. */
static int draw_line(int y, const char *text, int first_column, attr_t plain)
{
	attrset(plain);
	mvhline(y, 0, ' ' | plain, COLS);
	int x = -first_column;
	for (const char *at = text; *at; at = g_utf8_next_char(at)) {
		if (at[0] == '\033' && at[1] == '[') {
			at = apply_colour_code(at + 1, plain);
			continue;
		}
		wchar_t character = (wchar_t)g_utf8_get_char(at);
		if (wcwidth(character) < 0) /* not in this locale */
			character = '?';
		if (x + wcwidth(character) > COLS) {
			mvaddch(y, COLS - 1, '>');
			break;
		}
		if (x >= 0)
			mvaddnwstr(y, x, &character, 1);
		x += wcwidth(character);
	}
	return x;
}

void screen_draw(const Picture *picture)
{
	erase();
	int count = (int)g_strv_length(picture->lines);
	for (int y = 0; y < screen_body_lines() && picture->first_line + y < count; y++) {
		int line = picture->first_line + y;
		draw_line(y + 1, picture->lines[line], picture->first_column,
			  line == picture->chosen_line ? A_REVERSE : A_NORMAL);
	}
	draw_line(0, picture->title, 0, A_REVERSE);
	int hidden = picture->is_typing ? (int)g_utf8_strlen(picture->foot, -1) + 1 - COLS : 0;
	int end = draw_line(LINES - 1, picture->foot, MAX(hidden, 0),
			    picture->is_typing ? A_NORMAL : A_REVERSE);
	move(LINES - 1, CLAMP(end, 0, COLS - 1));
	curs_set(picture->is_typing);
	refresh();
}

static int special_key(wint_t code)
{
	static const struct {
		wint_t code;
		int press;
	} keys[] = {
		{ KEY_RESIZE, PRESS_RESIZE },
		{ KEY_UP, PRESS_UP },
		{ KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },
		{ KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP },
		{ KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },
		{ KEY_END, PRESS_END },
		{ KEY_ENTER, PRESS_ENTER },
		{ KEY_BACKSPACE, PRESS_BACKSPACE },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (keys[i].code == code)
			return keys[i].press;
	return PRESS_OTHER;
}

int screen_next_key(void)
{
	struct pollfd terminal = { .fd = fileno(keyboard) };
	if (poll(&terminal, 1, 0) > 0)
		return PRESS_HANGUP;
	wint_t key;
	int kind = get_wch(&key);
	if (kind != OK)
		return kind == ERR ? PRESS_NONE : special_key(key);
	if (key == '\r' || key == '\n')
		return PRESS_ENTER;
	if (key == '\b' || key == 0x7f)
		return PRESS_BACKSPACE;
	if (key == CTRL_KEY('L'))
		clearok(curscr, TRUE);
	return key == '\033' ? PRESS_ESCAPE : (int)key;
}
