/* The holders of locks. */
#include "text/sections.h"

#include <inttypes.h>

#include "print/labels.h"
#include "print/units.h"

enum { LOCKS_SHOWN = 3 };

static const double SMALLEST_LOCK_SHOWN = 0.05;

void print_lock_holders(Page *page, const Subject *subject)
{
	g_autoptr(KeyedRows) locks = find_contended_locks(subject->selection, subject->places);
	int shown = 0;
	for_each (ContendedLock, lock, locks->rows) {
		bool is_minor =
			shown == LOCKS_SHOWN ||
			share_of(subject->selection, lock->waiting_samples) < SMALLEST_LOCK_SHOWN;
		bool is_told = subject->chains &&
			       g_hash_table_contains(subject->chains->followed, lock->resource);
		if (!lock->holder.frame || is_told || (is_minor && !subject->view->all))
			continue;
		if (shown++ == 0)
			page_end_line(page);
		g_autofree char *site = place_label(&lock->holder);
		const ProfileProcess *process = lock->resource->process;
		g_autofree char *whose = process && subject->profile->processes->len > 1
						 ? g_strdup_printf(" in pid %d", process->pid)
						 : NULL;
		page_say(page, STYLE_PLAIN, "%s%s: its holder was at %s in %" PRIu64 " of %s.",
			 lock->resource->label, whose ?: "", site, lock->holder.samples,
			 counted(lock->shots, "shot").text);
	}
}
