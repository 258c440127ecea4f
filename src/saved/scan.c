#include "saved/scan.h"

#include <string.h>

#include "profile/limits.h"
#include "saved/next_row.h"

enum { CHUNK_BYTES = 1 << 16 };

typedef struct {
	FILE *in;
	GString *text; /* a stretch of the file */
	size_t at; /* in the text */
	uint64_t bytes_read, dropped_lines;
	int read_errno;
	bool ended;
} Scanner;

static size_t available(const Scanner *scanner)
{
	return scanner->text->len - scanner->at;
}

static uint64_t lines_passed(const Scanner *scanner)
{
	uint64_t lines = scanner->dropped_lines;
	const char *end = scanner->text->str + scanner->at;
	for (const char *at = scanner->text->str; (at = memchr(at, '\n', end - at)); at++)
		lines++;
	return lines;
}

static bool is_too_large(uint64_t bytes)
{
	return bytes > LIMIT_FILE_MIB * MIB;
}

/* Drops what has been scanned, and doubles what has not. */
static bool read_more(Scanner *scanner)
{
	if (scanner->ended)
		return false;
	scanner->dropped_lines = lines_passed(scanner);
	g_string_erase(scanner->text, 0, (gssize)scanner->at);
	scanner->at = 0;

	size_t kept = scanner->text->len, wanted = MAX(kept, CHUNK_BYTES);
	g_string_set_size(scanner->text, kept + wanted);
	size_t got = fread(scanner->text->str + kept, 1, wanted, scanner->in);
	scanner->read_errno = ferror(scanner->in) ? errno : 0;
	g_string_truncate(scanner->text, kept + got);
	scanner->bytes_read += got;
	scanner->ended = got < wanted || is_too_large(scanner->bytes_read);
	return got;
}

/* The next byte that is not white space, or EOF. */
static int peek(Scanner *scanner)
{
	do
		scanner->at += strspn(scanner->text->str + scanner->at, " \n\r\t");
	while (!available(scanner) && read_more(scanner));
	return available(scanner) ? (unsigned char)scanner->text->str[scanner->at] : EOF;
}

static bool take(Scanner *scanner, char wanted)
{
	bool found = peek(scanner) == wanted;
	scanner->at += found;
	return found;
}

static bool fail_truncated(const Scanner *scanner, GError **error)
{
	return fail(error, "truncated: the JSON breaks off after %" G_GUINT64_FORMAT " bytes",
		    scanner->bytes_read);
}

static bool fail_syntax(const Scanner *scanner, int line, const char *cause, GError **error)
{
	return fail(error, "invalid JSON on line %" G_GUINT64_FORMAT ": %s",
		    lines_passed(scanner) + line, cause);
}

static bool fail_expecting(Scanner *scanner, const char *cause, GError **error)
{
	return peek(scanner) == EOF ? fail_truncated(scanner, error)
				    : fail_syntax(scanner, 1, cause, error);
}

static json_t *parse(const char *text, size_t size, json_error_t *problem)
{
	size_t flags = JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY | JSON_ALLOW_NUL;
	json_t *value = json_loadb(text, size, flags, problem);
	if (!value && json_error_code(problem) == json_error_numeric_overflow)
		value = json_loadb(text, size, flags | JSON_DECODE_INT_AS_REAL, problem);
	return value;
}

static json_t *take_value(Scanner *scanner, GError **error)
{
	peek(scanner);
	for (;;) {
		json_error_t problem;
		size_t size = MIN(available(scanner), LIMIT_ROW_MIB * MIB);
		json_t *value = parse(scanner->text->str + scanner->at, size, &problem);
		/* A number, a word or a character of up to four bytes may go on past the text. */
		bool is_cut = (size_t)problem.position + (value ? 0 : 3) >= size;
		if (value && (!is_cut || scanner->ended)) {
			scanner->at += problem.position;
			return value;
		}
		json_decref(value);
		if (!is_cut)
			(void)fail_syntax(scanner, problem.line, problem.text, error);
		else if (size == LIMIT_ROW_MIB * MIB)
			(void)fail(error,
				   "the value on line %" G_GUINT64_FORMAT
				   " is over the limit of %d MiB for a row of a saved run",
				   lines_passed(scanner) + 1, LIMIT_ROW_MIB);
		else if (scanner->ended)
			(void)fail_truncated(scanner, error);
		else {
			read_more(scanner);
			continue;
		}
		return NULL;
	}
}

/* The row takes the place of the one before it. */
static bool take_row(Scanner *scanner, json_t **row, GError **error)
{
	peek(scanner);
	const char *start = scanner->text->str + scanner->at, *end = refill_row(*row, start);
	if (end && (size_t)(end - start) < LIMIT_ROW_MIB * MIB) {
		scanner->at += end - start;
		return true;
	}
	json_decref(*row);
	*row = take_value(scanner, error);
	return *row;
}

static bool scan_elements(Scanner *scanner, const JsonVisitor *visitor, GError **error)
{
	if (take(scanner, ']'))
		return true;
	json_auto_t *row = NULL;
	do {
		if (!take_row(scanner, &row, error) ||
		    !visitor->element(visitor->context, row, error))
			return false;
	} while (take(scanner, ','));
	return take(scanner, ']') || fail_expecting(scanner, "',' or ']' expected", error);
}

static bool scan_member(Scanner *scanner, const JsonVisitor *visitor, GError **error)
{
	if (peek(scanner) != '"')
		return fail_expecting(scanner, "a quoted name expected", error);
	json_auto_t *name = take_value(scanner, error);
	if (!name)
		return false;
	if (!take(scanner, ':'))
		return fail_expecting(scanner, "':' expected", error);
	const char *key = json_string_value(name);
	if (take(scanner, '['))
		return visitor->member(visitor->context, key, NULL, error) &&
		       scan_elements(scanner, visitor, error);
	json_auto_t *value = take_value(scanner, error);
	return value && visitor->member(visitor->context, key, value, error);
}

static bool scan_members(Scanner *scanner, const JsonVisitor *visitor, GError **error)
{
	if (take(scanner, '}'))
		return true;
	do {
		if (!scan_member(scanner, visitor, error))
			return false;
	} while (take(scanner, ','));
	return take(scanner, '}') || fail_expecting(scanner, "',' or '}' expected", error);
}

static bool fail_not_an_object(Scanner *scanner, GError **error)
{
	const char *text = scanner->text->str;
	if (peek(scanner) == EOF)
		return fail(error, "it is empty");
	if (g_str_has_prefix(text, "\xff\xfe") || g_str_has_prefix(text, "\xfe\xff"))
		return fail(error, "it is in UTF-16; convert it with iconv -f UTF-16 -t UTF-8");
	return fail(error, "not a saved run, which is a JSON object; save one with -o FILE.json");
}

static bool scan_document(Scanner *scanner, const JsonVisitor *visitor, GError **error)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	read_more(scanner);
	if (g_str_has_prefix(scanner->text->str, byte_order_mark))
		scanner->at = strlen(byte_order_mark);
	if (!take(scanner, '{'))
		return fail_not_an_object(scanner, error);
	if (!scan_members(scanner, visitor, error))
		return false;
	return peek(scanner) == EOF ||
	       fail_syntax(scanner, 1, "more follows the document; keep each run in its own file",
			   error);
}

bool check_file_size(uint64_t bytes, GError **error)
{
	return !is_too_large(bytes) ||
	       fail(error, "it is over the limit of %d MiB for a saved run", LIMIT_FILE_MIB);
}

bool scan_json_object(FILE *in, const JsonVisitor *visitor, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	Scanner scanner = { .in = in, .text = text };
	bool scanned = scan_document(&scanner, visitor, error);
	if (!scanner.read_errno && !is_too_large(scanner.bytes_read))
		return scanned;
	g_clear_error(error); /* it only seemed to be truncated */
	if (scanner.read_errno == EBADMSG)
		return fail(error, "its compressed data is damaged; copy it again from its source");
	return scanner.read_errno ? fail(error, "%s", g_strerror(scanner.read_errno))
				  : check_file_size(scanner.bytes_read, error);
}
