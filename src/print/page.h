/* Lines for a terminal. All text passes through `printable`, and no line is wider than the page. */
#pragma once

#include "base/base.h"

typedef enum { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_NOTE, STYLE_ALARM } Style;

typedef struct {
	GString *text;
	bool colour;
	int columns; /* 0 for no limit */
	int column, lines; /* where the next character goes */
} Page;

Page page_new(bool colour, int columns);
void page_clear(Page *page);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Page, page_clear)

/* Adds to the current line; what does not fit ends in "...". */
void page_print(Page *page, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Adds spaces up to this column, and at least `least` of them. */
void page_pad(Page *page, int column, int least);
void page_end_line(Page *page);
/* Finishes the line with prose, going on in further lines where it does not fit. */
void page_say(Page *page, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void page_append(Page *page, const Page *other);

/* In a terminal's columns, of text that is printable. */
int text_width(const char *text);
/* A printable copy, with "..." for its middle if it is wider than this. */
char *shortened(const char *text, int width);
