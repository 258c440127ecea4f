#include "print/page.h"

#include <string.h>

#define ELLIPSIS "..."
enum { ELLIPSIS_WIDTH = sizeof ELLIPSIS - 1, HANGING_INDENT = 2, MIN_COLUMNS = 20 };

Page page_new(bool colour, int columns)
{
	return (Page){ g_string_new(NULL), colour, columns > 0 ? MAX(columns, MIN_COLUMNS) : 0 };
}

void page_clear(Page *page)
{
	g_string_free(page->text, TRUE);
}

static int width_at(const char *text)
{
	gunichar character = g_utf8_get_char(text);
	return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

int text_width(const char *text)
{
	int width = 0;
	for (; *text; text = g_utf8_next_char(text))
		width += width_at(text);
	return width;
}

/* The end of the longest beginning of the text that is no wider than this. */
static const char *after_width(const char *text, int width)
{
	while (*text && (width -= width_at(text)) >= 0)
		text = g_utf8_next_char(text);
	return text;
}

char *shortened(const char *text, int width)
{
	g_autofree char *safe = printable(text);
	int whole = text_width(safe), kept = MAX(width - ELLIPSIS_WIDTH, 0);
	if (whole <= width)
		return g_steal_pointer(&safe);
	const char *head_end = after_width(safe, kept / 2);
	const char *tail = after_width(safe, whole - (kept - kept / 2));
	if (text_width(tail) > kept - kept / 2)
		tail = g_utf8_next_char(tail);
	return g_strdup_printf("%.*s" ELLIPSIS "%s", (int)(head_end - safe), safe, tail);
}

static void put(Page *page, Style style, const char *text, const char *end)
{
	static const char *const codes[] = { NULL, "1", "2", "33", "1;31" };
	bool styled = page->colour && style != STYLE_PLAIN && text != end;
	if (styled)
		g_string_append_printf(page->text, "\033[%sm", codes[style]);
	g_string_append_len(page->text, text, end - text);
	if (styled)
		g_string_append(page->text, "\033[0m");
	for (; text < end; text = g_utf8_next_char(text))
		page->column += width_at(text);
}

static int room(const Page *page)
{
	return page->columns ? page->columns - page->column : G_MAXINT;
}

G_GNUC_PRINTF(1, 0) static char *format_safely(const char *format, va_list arguments)
{
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	return printable(text);
}

void page_print(Page *page, Style style, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = format_safely(format, arguments);
	va_end(arguments);

	const char *end = after_width(text, room(page));
	if (!*end) {
		put(page, style, text, end);
		return;
	}
	put(page, style, text, after_width(text, room(page) - ELLIPSIS_WIDTH));
	const char *ellipsis = ELLIPSIS;
	put(page, style, ellipsis, after_width(ellipsis, room(page)));
	page->column = page->columns;
}

void page_pad(Page *page, int column, int least)
{
	int spaces = MIN(MAX(column - page->column, least), room(page));
	page_print(page, STYLE_PLAIN, "%*s", spaces, "");
}

void page_end_line(Page *page)
{
	while (page->text->len && page->text->str[page->text->len - 1] == ' ')
		g_string_truncate(page->text, page->text->len - 1);
	g_string_append_c(page->text, '\n');
	page->column = 0;
	page->lines++;
}

void page_say(Page *page, Style style, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = format_safely(format, arguments);
	va_end(arguments);

	for (const char *rest = text;; page_pad(page, HANGING_INDENT, 0)) {
		const char *end = after_width(rest, room(page));
		const char *space = *end ? memrchr(rest, ' ', end - rest + 1) : NULL;
		put(page, style, rest, space ? space : end);
		page_end_line(page);
		rest = space ? space + 1 : end;
		if (!*rest)
			return;
	}
}

void page_append(Page *page, const Page *other)
{
	g_string_append_len(page->text, other->text->str, other->text->len);
	page->lines += other->lines;
}
