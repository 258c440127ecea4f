#include "image/source_file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/open_files.h"

enum {
	MAX_FILE_BYTES = 32 << 20, /* sqlite3.c has 9 MB */
	MAX_LINE_BYTES = 400,
	TAB_WIDTH = 8,
	DIGEST_DIGITS = 16,
};

struct SourceFile {
	char *text;
	GArray *starts; /* of uint32_t: where each line begins */
	char *checksum; /* NULL until it is needed */
};

static bool has_source_name(int fd)
{
	static const char names[] =
		"\\.(c|cc|cp|cpp|cxx|c\\+\\+|cppm|ixx|h|hh|hp|hpp|hxx|h\\+\\+|i|ii|inc|inl|ipp|tcc|tpp|"
		"txx|def|m|mm|cu|cuh|cl|ispc|s|sx|asm|nasm|y|yy|ypp|l|ll|lpp|rl|re|gperf|rs|go|zig|d|nim|"
		"cr|vala|odin|swift|ml|mll|mly|hs|lhs|hsc|ad[abs]|pas|pp|f|for|ftn|fpp|f\\d\\d|cob|cbl|cpy|"
		"p[lm]|t|xs|al|psgi|f?cgi|rb|rake|ru|gemspec|erb|haml|slim|jbuilder|py|pyw|pyx|pxd|pxi|"
		"wsgi|php|phtml|[cm]?[jt]sx?|java|kt|scala|groovy|clj|cs|lua|jl|sh|bash)$"
		"|/(Rakefile|Gemfile|SConstruct|SConscript)$"
		"|/include/c\\+\\+/";
	g_autofree char *path = real_path_of(fd);
	return path && g_regex_match_simple(names, path, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* A script, or a header without an ending that names its language for editors. */
static bool begins_like_source(int fd)
{
	char start[128] = "";
	return pread(fd, start, sizeof start - 1, 0) > 0 &&
	       g_regex_match_simple("^(#!|<\\?php|/[/*].*-\\*- *C\\+\\+ *-\\*-)", start,
				    G_REGEX_RAW, 0);
}

static GArray *find_lines(const char *text)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	GArray *starts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	uint32_t start = g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
	while (text[start]) {
		g_array_append_val(starts, start);
		start += strcspn(text + start, "\n");
		start += text[start] == '\n';
	}
	return starts;
}

SourceFile *source_file_read(int fd, size_t *budget)
{
	auto_close int owned = fd;
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0 || status.st_size == 0 ||
	    (size_t)status.st_size > MIN(MAX_FILE_BYTES, *budget) ||
	    !(has_source_name(fd) || begins_like_source(fd)))
		return NULL;
	*budget -= status.st_size;
	g_autofree char *text = g_malloc0(status.st_size + 1);
	if (read(fd, text, status.st_size) != status.st_size || memchr(text, 0, status.st_size))
		return NULL;
	SourceFile *file = g_new0(SourceFile, 1);
	file->starts = find_lines(text);
	file->text = g_steal_pointer(&text);
	return file;
}

void source_file_free(SourceFile *file)
{
	if (!file)
		return;
	g_free(file->text);
	g_array_unref(file->starts);
	g_free(file->checksum);
	g_free(file);
}

uint32_t source_line_count(const SourceFile *file)
{
	return file ? file->starts->len : 0;
}

char *source_line(const SourceFile *file, uint32_t number)
{
	if (number == 0 || number > source_line_count(file))
		return NULL;
	const char *at = file->text + g_array_index(file->starts, uint32_t, number - 1);
	g_autoptr(GString) line = g_string_new(NULL);
	for (; *at && *at != '\n' && line->len < MAX_LINE_BYTES; at++)
		if (*at == '\t')
			g_string_append_printf(line, "%*s", TAB_WIDTH - (int)line->len % TAB_WIDTH,
					       "");
		else
			g_string_append_c(line, *at);
	return printable(g_strchomp(line->str));
}

char *source_digest(SourceFile *file, uint32_t line)
{
	if (!file)
		return NULL;
	/* Not the plain checksum, which a package's list or a backup may have made public. */
	static const char key[] = "stackshot";
	if (!file->checksum)
		file->checksum = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key,
							   strlen(key), file->text, -1);
	g_autofree char *both = g_strdup_printf("%s:%u", file->checksum, line);
	char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
	digest[DIGEST_DIGITS] = '\0';
	return digest;
}
