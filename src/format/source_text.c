#include "format/source_text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MAX_FILE_BYTES = 32 << 20, /* sqlite3.c has 9 MB */
	MAX_CACHE_BYTES = 128 << 20,
	MAX_LINE_BYTES = 400,
	TAB_WIDTH = 8,
};

typedef struct {
	char *text;
	GArray *starts; /* of uint32_t: where each line begins */
} SourceFile;

struct SourceCache {
	GHashTable *files; /* by path, including those that could not be read */
	size_t bytes;
};

static void source_file_free(void *data)
{
	SourceFile *file = data;
	g_free(file->text);
	g_array_unref(file->starts);
	g_free(file);
}

SourceCache *source_cache_new(void)
{
	SourceCache *cache = g_new0(SourceCache, 1);
	cache->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, source_file_free);
	return cache;
}

void source_cache_free(SourceCache *cache)
{
	if (cache)
		g_hash_table_unref(cache->files);
	g_free(cache);
}

/* Merely opening a device can have an effect, so the check comes first. */
static char *read_text(SourceCache *cache, const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
	    status.st_size > MAX_FILE_BYTES || cache->bytes + status.st_size > MAX_CACHE_BYTES)
		return NULL;
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return NULL;
	cache->bytes += status.st_size;
	g_autofree char *text = g_malloc0(status.st_size + 1);
	ssize_t size = read(fd, text, status.st_size);
	return size == status.st_size && !memchr(text, 0, size) ? g_steal_pointer(&text) : NULL;
}

static const SourceFile *find_file(SourceCache *cache, const char *path)
{
	SourceFile *file = g_hash_table_lookup(cache->files, path);
	if (file)
		return file;
	file = g_new(SourceFile, 1);
	*file = (SourceFile){ read_text(cache, path), g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
	g_hash_table_insert(cache->files, g_strdup(path), file);
	if (!file->text)
		return file;

	static const char byte_order_mark[] = "\xef\xbb\xbf";
	uint32_t start =
		g_str_has_prefix(file->text, byte_order_mark) ? strlen(byte_order_mark) : 0;
	while (file->text[start]) {
		g_array_append_val(file->starts, start);
		start += strcspn(file->text + start, "\n");
		start += file->text[start] == '\n';
	}
	return file;
}

uint32_t source_line_count(SourceCache *cache, const char *path)
{
	return path ? find_file(cache, path)->starts->len : 0;
}

char *source_line(SourceCache *cache, const char *path, uint32_t number)
{
	if (number == 0 || number > source_line_count(cache, path))
		return NULL;
	const SourceFile *file = find_file(cache, path);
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
