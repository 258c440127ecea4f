#include "analysis/kernel_waits.h"

/* clang-format off */
static const char *const page_waits[] = {
	"folio_wait_*", "wait_on_page_*", "__lock_page*", "__folio_lock*", "filemap_fault",
	"generic_file_*read*", "filemap_*read*", "io_schedule", NULL,
};
static const char *const queue_waits[] = {
	"rq_qos_wait", "blk_mq_get_tag", "wbt_wait", "wb_wait_for_completion", NULL,
};
static const char *const flush_waits[] = {
	"submit_bio_wait", "bio_await*", "blkdev_issue_flush", NULL,
};
static const char *const journal_waits[] = {
	"jbd2_*", "wait_transaction_locked", "xlog_*", "*xfs_log_force*", "wait_log_commit",
	"wait_for_commit", "wait_current_trans", NULL,
};
static const char *const syncs[] = { "*sync", "syncfs", "sync_file_range", NULL };
/* clang-format on */

bool is_kernels_own_wait(WaitKind kind)
{
	return kind == WAIT_FILE || kind == WAIT_PAGE_FAULT || kind == WAIT_OTHER;
}

static bool is_wait_for_page(const char *wchan)
{
	return matches_any(page_waits, wchan);
}

const char *kernel_wait_phrase(const Sample *sample)
{
	const char *wchan = sample->wchan;
	bool is_sync = matches_any(syncs, sample->syscall);
	if (is_sync && matches_any(flush_waits, wchan))
		return "the device's flush";
	if (is_sync && (is_wait_for_page(wchan) || matches_any(queue_waits, wchan)))
		return "writeback of its pages";
	if (matches_any(journal_waits, wchan))
		return "the file system's journal";
	if (wchan && g_str_has_prefix(wchan, "balance_dirty_pages"))
		return "writeback, as too many pages are dirty";
	if (matches_any(queue_waits, wchan))
		return "room in the device's queue";
	return is_wait_for_page(wchan) ? "the disk" : NULL;
}
