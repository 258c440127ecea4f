#include "process/image_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image/debug_file.h"
#include "image/kept_names.h"
#include "image/open_file.h"
#include "process/mapped_file.h"

/* Closed images are weighed by the size of their files, so that 4 to 128 of them are kept. */
enum { KEPT_WEIGHT = 512 << 20, LEAST_WEIGHT = 4 << 20, MOST_WEIGHT = 128 << 20 };

typedef struct {
	Image *image;
	/* By what the maps file says. */
	dev_t device;
	ino_t inode;
	char *path;

	guint uses;
	const ProcessView *opened_through; /* NULL once that has ended a use */
	bool is_closed, is_deleted;
} CachedImage;

struct ImageCache {
	GQueue images; /* of CachedImage, the latest to be used or closed first */
	GQueue spaces;
	Background *background;
	bool lacked_descriptors;
};

static const char cached_key;

static void cached_image_free(void *data)
{
	CachedImage *cached = data;
	image_unref(cached->image);
	g_free(cached->path);
	g_free(cached);
}

ImageCache *image_cache_new(void)
{
	ImageCache *cache = g_rc_box_new0(ImageCache);
	cache->background = background_new();
	return cache;
}

static void cache_clear(void *box)
{
	ImageCache *cache = box;
	background_free(cache->background);
	g_queue_clear_full(&cache->images, cached_image_free);
}

void image_cache_free(ImageCache *cache)
{
	if (cache)
		g_rc_box_release_full(cache, cache_clear);
}

void image_cache_add_space(ImageCache *cache, AddressSpace *space)
{
	g_queue_push_tail(&g_rc_box_acquire(cache)->spaces, space);
}

void image_cache_remove_space(ImageCache *cache, AddressSpace *space)
{
	g_queue_remove(&cache->spaces, space);
	image_cache_free(cache);
}

GQueue *image_cache_spaces(ImageCache *cache)
{
	return &cache->spaces;
}

static bool is_for(const CachedImage *cached, const Mapping *mapping)
{
	return cached->inode == mapping->inode && cached->device == mapping->device &&
	       g_str_equal(cached->path, mapping->path);
}

static GList *add_image(ImageCache *cache, const Mapping *mapping, Image *image)
{
	CachedImage *cached = g_new(CachedImage, 1);
	*cached = (CachedImage){ image, mapping->device, mapping->inode, g_strdup(mapping->path) };
	image_attach(image, &cached_key, cached, NULL);
	g_queue_push_head(&cache->images, cached);
	return cache->images.head;
}

static void move_to_front(ImageCache *cache, GList *link)
{
	g_queue_unlink(&cache->images, link);
	g_queue_push_head_link(&cache->images, link);
}

static Image *begin_use(ImageCache *cache, GList *link)
{
	CachedImage *cached = link->data;
	cached->uses++;
	cached->is_closed = false;
	move_to_front(cache, link);
	return cached->image;
}

/* Leaves the last few descriptors for looking at threads, without which no shot can be taken. */
static int open_to_keep(int path_fd)
{
	enum { LEFT_FOR_LOOKS = 8 };
	int fd = reopen_for_reading(path_fd);
	if (fd < 0 || fd < getdtablesize() - LEFT_FOR_LOOKS)
		return fd;
	close(fd);
	errno = EMFILE;
	return -1;
}

static bool reopen(CachedImage *cached, int path_fd, const ProcessView *view)
{
	int fd = open_to_keep(path_fd);
	if (fd < 0)
		return false;
	image_reopen(cached->image, fd, view->root_fd);
	cached->opened_through = view;
	return true;
}

static GList *open_file(ImageCache *cache, const Mapping *mapping, const ProcessView *view)
{
	auto_close int path_fd = view->operations->find_file(view, mapping);
	if (path_fd < 0)
		return NULL;
	for (GList *link = cache->images.head; link; link = link->next) {
		CachedImage *cached = link->data;
		if (!is_for(cached, mapping) || !image_is_of_file(cached->image, path_fd))
			continue;
		bool is_open = image_descriptor(cached->image) >= 0;
		return is_open || reopen(cached, path_fd, view) ? link : NULL;
	}
	int fd = open_to_keep(path_fd);
	close_descriptor(&path_fd); /* which leaves one for the image's root */
	Image *image = fd < 0 ? NULL : image_open(fd, mapping->path, view->root_fd, NULL);
	if (!image)
		return NULL;
	GList *link = add_image(cache, mapping, image);
	((CachedImage *)link->data)->opened_through = view;
	return link;
}

Image *image_cache_open(ImageCache *cache, const Mapping *mapping, const ProcessView *view)
{
	GList *link = open_file(cache, mapping, view);
	if (link)
		return begin_use(cache, link);
	cache->lacked_descriptors |= is_out_of_descriptors(errno);
	return NULL;
}

Image *image_cache_recall(ImageCache *cache, const Mapping *mapping)
{
	for (GList *link = cache->images.head; link; link = link->next) {
		const CachedImage *cached = link->data;
		/* The inode of a file that we have closed may be another's by now. */
		if (is_for(cached, mapping) &&
		    (image_descriptor(cached->image) >= 0 || image_is_from_memory(cached->image)))
			return begin_use(cache, link);
	}
	return NULL;
}

Image *image_cache_add_bytes(ImageCache *cache, const Mapping *mapping, GBytes *bytes)
{
	Image *image = bytes ? image_from_bytes(bytes, mapping->path, NULL) : NULL;
	return image ? begin_use(cache, add_image(cache, mapping, image)) : NULL;
}

void image_cache_end_use(Image *image, const ProcessView *view)
{
	if (!image)
		return;
	CachedImage *cached = image_attachment(image, &cached_key);
	cached->uses--;
	if (cached->opened_through == view)
		cached->opened_through = NULL;
	/* Holding a file also keeps the debug files beside it from being unmounted. */
	if (!cached->uses && file_cache_is_complete(image_file(image)) &&
	    !image_may_need_neighbours(image))
		image_close_file(image);
}

void image_cache_continue_use(Image *image, const Mapping *mapping, const ProcessView *view)
{
	CachedImage *cached = image_attachment(image, &cached_key);
	if (cached->opened_through || image_is_from_memory(image))
		return;
	cached->opened_through = view; /* a failure is not tried again */
	auto_close int path_fd = view->operations->find_file(view, mapping);
	if (path_fd >= 0 && image_is_of_file(image, path_fd))
		reopen(cached, path_fd, view);
}

static void close_given(void *fd)
{
	close(GPOINTER_TO_INT(fd));
}

static void close_image(CachedImage *cached, const DebugOptions *options, Background *background)
{
	struct stat status;
	int fd = image_descriptor(cached->image);
	cached->is_deleted = fd >= 0 && fstat(fd, &status) == 0 && !status.st_nlink;
	/* The last close of a deleted file frees its blocks, which takes long for a large one. */
	int last = cached->is_deleted && !kept_names_have_questions(cached->image)
			   ? fcntl(fd, F_DUPFD_CLOEXEC, 0)
			   : -1;
	kept_names_let_go(cached->image, options, background);
	cached->is_closed = true;
	if (last >= 0)
		background_task_release(
			background_start(background, close_given, GINT_TO_POINTER(last)));
}

static void forget_oldest(ImageCache *cache)
{
	uint64_t weight = 0;
	for (GList *link = cache->images.head, *next; link; link = next) {
		next = link->next;
		CachedImage *cached = link->data;
		if (!cached->is_closed)
			continue;
		uint64_t size = file_cache_size(image_file(cached->image));
		weight += cached->is_deleted ? 0 : CLAMP(size, LEAST_WEIGHT, MOST_WEIGHT);
		if (kept_names_are_busy(cached->image) ||
		    (weight <= KEPT_WEIGHT && !cached->is_deleted) ||
		    kept_names_have_questions(cached->image))
			continue;
		kept_names_shrink(cached->image, cache->background);
		cached_image_free(cached);
		g_queue_delete_link(&cache->images, link);
	}
}

void image_cache_close_unused(ImageCache *cache, const DebugOptions *options)
{
	for (GList *link = cache->images.head, *next; link; link = next) {
		next = link->next;
		CachedImage *cached = link->data;
		if (cached->uses || cached->is_closed || kept_names_are_busy(cached->image))
			continue;
		close_image(cached, options, cache->background);
		move_to_front(cache, link);
	}
	forget_oldest(cache);
}

void image_cache_close_all(ImageCache *cache, const DebugOptions *options)
{
	/* Those without questions go first, which leaves their descriptors for debug files. */
	for (int has_questions = 0; has_questions <= 1; has_questions++)
		for (GList *link = cache->images.head; link; link = link->next) {
			CachedImage *cached = link->data;
			if (!cached->is_closed &&
			    (has_questions || !kept_names_have_questions(cached->image)))
				close_image(cached, options, NULL);
		}
	g_clear_pointer(&cache->background, background_free);
}

bool image_cache_is_busy(const ImageCache *cache)
{
	return background_is_busy(cache->background);
}

bool image_cache_lacked_descriptors(const ImageCache *cache)
{
	return cache->lacked_descriptors;
}
