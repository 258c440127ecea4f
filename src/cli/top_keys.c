/* What each key of the live view does. */

#include "cli/top.h"
#include "format/output_file.h"

enum { SIDEWAYS_COLUMNS = 16, FAR_LINES = 1 << 28 };

G_GNUC_PRINTF(2, 3) static void give_notice(Top *top, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_free(top->notice);
	top->notice = g_strdup_vprintf(format, arguments);
	va_end(arguments);
}

static void show_page(Top *top, TopPage page)
{
	top->page = page;
	top->follows_end = page == PAGE_OUTPUT;
	top->first_line = top->first_column = top->chosen_line = 0;
	top_outdate_page(top);
}

static void ask(Top *top, Prompt prompt, const char *suggestion)
{
	top->prompt = prompt;
	g_string_assign(top->typed, suggestion ? suggestion : "");
}

/* Takes the text over; an empty one is no filter. */
static void set_filter(Top *top, char **glob, char *text)
{
	g_free(*glob);
	*glob = text;
	if (text && !*text)
		g_clear_pointer(glob, g_free);
	show_page(top, PAGE_REPORT);
}

static void save(Top *top, bool may_replace)
{
	const char *typed = top->typed->str;
	g_autofree char *path = g_str_has_prefix(typed, "~/")
					? g_build_filename(g_get_home_dir(), typed + 1, NULL)
					: g_strdup(typed);
	g_autoptr(GError) error = NULL;
	const Format *format = format_for_path(path, &error);
	/* Opening a pipe could wait for ever, and a device could be this terminal. */
	if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
		give_notice(top, "Not saved: %s is not a regular file", typed);
	else if (!may_replace && g_file_test(path, G_FILE_TEST_EXISTS))
		top->prompt = PROMPT_REPLACE;
	else if (format &&
		 output_file_write(path, format, &(Report){ top->profile, top->view }, &error))
		give_notice(top, "Saved %u shots to %s", top->profile->summary.shots, typed);
	else
		give_notice(top, "Not saved: %s", error->message);
}

static void press_in_prompt(Top *top, int key)
{
	GString *typed = top->typed;
	Prompt prompt = top->prompt;
	if (key == PRESS_ENTER || key == PRESS_ESCAPE || prompt == PROMPT_REPLACE)
		top->prompt = PROMPT_NONE;

	if (prompt == PROMPT_REPLACE) {
		if (key == 'y' || key == 'Y')
			save(top, true);
		else
			give_notice(top, "Not saved");
	} else if (key == PRESS_ENTER && prompt == PROMPT_FOCUS) {
		set_filter(top, &top->view->focus_glob, g_strstrip(g_strdup(typed->str)));
	} else if (key == PRESS_ENTER && typed->len) {
		save(top, false);
	} else if (key == PRESS_BACKSPACE && typed->len) {
		g_string_truncate(typed, g_utf8_prev_char(typed->str + typed->len) - typed->str);
	} else if (key == CTRL_KEY('U')) {
		g_string_truncate(typed, 0);
	} else if (key > 0 && g_unichar_isprint(key)) {
		g_string_append_unichar(typed, key);
	}
}

static int lines_moved_by(int key)
{
	switch (key) {
	case PRESS_UP:
	case 'k':
		return -1;
	case PRESS_DOWN:
	case 'j':
		return 1;
	case PRESS_PAGE_UP:
		return -screen_body_lines();
	case PRESS_PAGE_DOWN:
		return screen_body_lines();
	case PRESS_HOME:
	case 'g':
		return -FAR_LINES;
	case PRESS_END:
	case 'G':
		return FAR_LINES;
	default:
		return 0;
	}
}

/* Drawing keeps the result within the page. */
static bool press_to_move(Top *top, int key)
{
	int lines = lines_moved_by(key);
	if (top->page == PAGE_THREADS)
		top->chosen_line += lines;
	else
		top->first_line += lines;
	int steps = (key == PRESS_RIGHT) - (key == PRESS_LEFT);
	top->first_column = MAX(top->first_column + steps * SIDEWAYS_COLUMNS, 0);
	return lines || steps;
}

static bool press_for_view(View *view, int key)
{
	if (key == 'b' || key == '\t' || (key >= '1' && key < '1' + RANK_KEY_COUNT)) {
		view->by = g_ascii_isdigit(key) ? (RankKey)(key - '1')
						: (view->by + 1) % RANK_KEY_COUNT;
		view->stacks = false;
	} else if (key == 'i') {
		view->idle = !view->idle;
		view->cpu = false;
	} else if (key == 'c') {
		view->cpu = !view->cpu;
		view->idle = false;
	} else if (key == 'w') {
		view->stacks = !view->stacks;
	} else if (key == 'a') {
		view->all = !view->all;
	} else {
		return false;
	}
	return true;
}

static void toggle_page(Top *top, TopPage page)
{
	show_page(top, top->page == page ? PAGE_REPORT : page);
}

static void reset(Top *top)
{
	if (top->ended) {
		give_notice(top, "Sampling is over, so there is nothing to reset for");
		return;
	}
	recorder_reset(top->recorder);
	g_clear_pointer(&top->profile, profile_free);
	top->paused = false;
	give_notice(top, "Reset: the shots so far are forgotten");
}

static void go_back(Top *top)
{
	if (top->page == PAGE_REPORT) {
		g_clear_pointer(&top->view->thread_glob, g_free);
		g_clear_pointer(&top->view->focus_glob, g_free);
	}
	show_page(top, PAGE_REPORT);
}

static void choose_thread(Top *top)
{
	int tid = g_array_index(top->tids, int, top->chosen_line);
	set_filter(top, &top->view->thread_glob, tid ? g_strdup_printf("%d", tid) : NULL);
}

static void ask_where_to_save(Top *top)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *name = g_date_time_format(now, "stackshot-%Y%m%d-%H%M%S.json");
	ask(top, PROMPT_SAVE, name);
}

static void press_for_action(Top *top, int key)
{
	if (key == 'q' || key == 'Q')
		top->quitting = true;
	else if (key == 'p' || key == ' ')
		top->paused = !top->paused;
	else if (key == 'r')
		reset(top);
	else if (key == 's')
		ask_where_to_save(top);
	else if (key == 'f' || key == '/')
		ask(top, PROMPT_FOCUS, top->view->focus_glob);
	else if (key == 't' && top->view->tasks)
		give_notice(top, "With --tasks there are no threads to choose from");
	else if (key == 't')
		toggle_page(top, PAGE_THREADS);
	else if (key == 'o')
		toggle_page(top, PAGE_OUTPUT);
	else if (key == '?' || key == 'h')
		toggle_page(top, PAGE_HELP);
	else if (key == PRESS_ESCAPE)
		go_back(top);
	else if (key == PRESS_ENTER && top->page == PAGE_THREADS)
		choose_thread(top);
}

void top_press(Top *top, int key)
{
	if (key == PRESS_RESIZE) {
		if (top->page != PAGE_THREADS)
			top_outdate_page(top);
		return;
	}
	g_clear_pointer(&top->notice, g_free);
	if (key == PRESS_HANGUP)
		top->quitting = true;
	else if (top->prompt)
		press_in_prompt(top, key);
	else if (press_for_view(top->view, key))
		show_page(top, PAGE_REPORT);
	else if (!press_to_move(top, key))
		press_for_action(top, key);
}
