#include "process/maps.h"

#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/open_files.h"

static bool take_number(char **at, int base, char separator, uint64_t *value)
{
	if (!g_ascii_isxdigit(**at))
		return false;
	*value = g_ascii_strtoull(*at, at, base);
	if (**at != separator)
		return !**at && separator == ' ';
	++*at;
	return true;
}

/* A newline is the only character that the kernel escapes here. */
static void unescape_newlines(char *path)
{
	char *to = strchr(path, '\\');
	if (!to)
		return;
	for (const char *from = to; *from; to++) {
		bool escaped = strncmp(from, "\\012", 4) == 0;
		*to = escaped ? '\n' : *from;
		from += escaped ? 4 : 1;
	}
	*to = '\0';
}

bool link_names_path(const char *link, const char *path)
{
	g_autofree char *target = g_file_read_link(link, NULL);
	if (!target)
		return false;
	strip_deleted_mark(target);
	unescape_newlines(target);
	return strcmp(target, path) == 0;
}

static bool parse_line(char *at, Mapping *mapping)
{
	if (!take_number(&at, 16, '-', &mapping->start) ||
	    !take_number(&at, 16, ' ', &mapping->end) || strnlen(at, 5) < 5 || at[4] != ' ')
		return false;
	mapping->readable = at[0] == 'r';
	mapping->writable = at[1] == 'w';
	mapping->executable = at[2] == 'x';
	at += 5;

	uint64_t major, minor, inode;
	if (!take_number(&at, 16, ' ', &mapping->offset) || !take_number(&at, 16, ':', &major) ||
	    !take_number(&at, 16, ' ', &minor) || !take_number(&at, 10, ' ', &inode))
		return false;
	mapping->device = makedev(major, minor);
	mapping->inode = inode;

	at += strspn(at, " ");
	strip_deleted_mark(at);
	unescape_newlines(at);
	mapping->path = at;
	/* The kernel's own name for anonymous memory in huge pages. */
	if (strcmp(at, "/anon_hugepage") == 0)
		mapping->inode = 0;
	return mapping->start < mapping->end;
}

Maps maps_parse(char *text)
{
	GArray *mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
	uint64_t covered = 0;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		Mapping mapping;
		if (!parse_line(line, &mapping) || mapping.end <= covered)
			continue;
		/* Between two reads of the file, a mapping can grow over its neighbour. */
		if (mapping.start < covered) {
			mapping.offset += covered - mapping.start;
			mapping.start = covered;
		}
		covered = mapping.end;
		g_array_append_val(mappings, mapping);
	}
	size_t count = mappings->len;
	return (Maps){ text, (Mapping *)g_array_free(mappings, FALSE), count };
}

/* Not g_file_get_contents, which loses errno. */
bool maps_read(const char *path, Maps *maps)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	GString *text = g_string_new(NULL);
	char buffer[16384];
	ssize_t size;
	while ((size = read(fd, buffer, sizeof(buffer))) > 0)
		g_string_append_len(text, buffer, size);
	int cause = size < 0 ? errno : ESRCH;

	*maps = maps_parse(g_string_free(text, FALSE));
	if (size == 0 && maps->count > 0)
		return true;
	maps_clear(maps);
	errno = cause;
	return false;
}

void maps_clear(Maps *maps)
{
	g_free(maps->text);
	g_free(maps->mappings);
	*maps = (Maps){ 0 };
}

static int compare_to_mapping(const void *key, const void *element)
{
	uint64_t address = *(const uint64_t *)key;
	const Mapping *mapping = element;
	return (address >= mapping->end) - (address < mapping->start);
}

const Mapping *maps_find(const Maps *maps, uint64_t address)
{
	if (!maps->count)
		return NULL;
	return bsearch(&address, maps->mappings, maps->count, sizeof(Mapping), compare_to_mapping);
}
