#include "process/image_cache.h"

#include "process/mapped_file.h"

/* A reference that does not keep the image alive, in a GRcBox. */
typedef struct {
	Image *image;
} WeakImage;

struct ImageCache {
	/* By what stat says: inode numbers are reused, and files are overwritten in place. */
	GHashTable *by_file;
	/* By what the maps file says, for when the file is out of reach. */
	GHashTable *by_mapping;
	GPtrArray *opened_since_trim;
};

static void forget_image(void *weak)
{
	((WeakImage *)weak)->image = NULL;
	g_rc_box_release(weak);
}

static void table_set(GHashTable *table, char *name, Image *image)
{
	static const char key;
	WeakImage *weak = image_attachment(image, &key);
	if (!weak) {
		weak = g_rc_box_dup(sizeof(*weak), &(WeakImage){ image });
		image_attach(image, &key, weak, forget_image);
	}
	g_hash_table_insert(table, name, g_rc_box_acquire(weak));
}

static Image *table_get(GHashTable *table, const char *name)
{
	const WeakImage *weak = g_hash_table_lookup(table, name);
	return weak ? weak->image : NULL;
}

ImageCache *image_cache_new(void)
{
	ImageCache *cache = g_new(ImageCache, 1);
	cache->by_file = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_rc_box_release);
	cache->by_mapping = g_hash_table_new_similar(cache->by_file);
	cache->opened_since_trim = g_ptr_array_new_with_free_func((GDestroyNotify)image_unref);
	return cache;
}

void image_cache_free(ImageCache *cache)
{
	if (!cache)
		return;
	g_hash_table_unref(cache->by_file);
	g_hash_table_unref(cache->by_mapping);
	g_ptr_array_unref(cache->opened_since_trim);
	g_free(cache);
}

static gboolean is_gone(void *name, void *weak, void *unused)
{
	return !((WeakImage *)weak)->image;
}

void image_cache_trim(ImageCache *cache)
{
	g_ptr_array_set_size(cache->opened_since_trim, 0);
	g_hash_table_foreach_remove(cache->by_mapping, is_gone, NULL);
	g_hash_table_foreach_remove(cache->by_file, is_gone, NULL);
}

static char *mapping_key(const Mapping *mapping)
{
	return g_strdup_printf("%jx %jx %s", (uintmax_t)mapping->device, (uintmax_t)mapping->inode,
			       mapping->path);
}

static char *file_key(const struct stat *status, const char *path)
{
	return g_strdup_printf("%jx %jx %jx %jx.%lx %s", (uintmax_t)status->st_dev,
			       (uintmax_t)status->st_ino, (uintmax_t)status->st_size,
			       (uintmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec, path);
}

static Image *remember(ImageCache *cache, const Mapping *mapping, Image *image)
{
	table_set(cache->by_mapping, mapping_key(mapping), image);
	return image_ref(image);
}

Image *image_cache_open(ImageCache *cache, const Mapping *mapping, pid_t tid, int root_fd)
{
	struct stat status;
	auto_close int path_fd = mapped_file_find(mapping, tid, root_fd, &status);
	if (path_fd < 0)
		return NULL;
	g_autofree char *key = file_key(&status, mapping->path);
	Image *image = table_get(cache->by_file, key);
	if (!image) {
		int fd = reopen_for_reading(path_fd);
		if (fd < 0 || !(image = image_open(fd, mapping->path, root_fd, NULL)))
			return NULL;
		table_set(cache->by_file, g_steal_pointer(&key), image);
		g_ptr_array_add(cache->opened_since_trim, image);
	}
	return remember(cache, mapping, image);
}

Image *image_cache_recall(ImageCache *cache, const Mapping *mapping)
{
	g_autofree char *key = mapping_key(mapping);
	Image *image = table_get(cache->by_mapping, key);
	return image ? image_ref(image) : NULL;
}

Image *image_cache_add_bytes(ImageCache *cache, const Mapping *mapping, GBytes *bytes)
{
	Image *image = bytes ? image_from_bytes(bytes, mapping->path, NULL) : NULL;
	if (!image)
		return NULL;
	g_ptr_array_add(cache->opened_since_trim, image);
	return remember(cache, mapping, image);
}
