#include "process/letting_go.h"

#include "process/image_cache.h"

/* A shot may be due. With hundreds of processes, the next call goes on where this one stopped. */
#define CHECKING_BUDGET_NS (500 * NS_PER_US)

void let_go_of_unused_files(ImageCache *cache, const DebugOptions *options)
{
	GQueue *spaces = image_cache_spaces(cache);
	int64_t deadline_ns = now_ns() + CHECKING_BUDGET_NS;
	for (guint left = spaces->length; left && now_ns() < deadline_ns; left--) {
		g_queue_push_tail_link(spaces, g_queue_pop_head_link(spaces));
		address_space_drop_unused(g_queue_peek_tail(spaces));
	}
	image_cache_close_unused(cache, options);
}

void let_go_of_all_files(ImageCache *cache, const DebugOptions *options)
{
	for (GList *link = image_cache_spaces(cache)->head; link; link = link->next)
		address_space_drop_all(link->data);
	image_cache_close_all(cache, options);
}
