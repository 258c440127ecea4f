#include "text/chain_lines.h"

#include "analysis/kernel_waits.h"
#include "print/labels.h"
#include "text/parties.h"

enum { MOST_LINES = 10 };
/* Of the link above it: the least that is shown, and has its peer named in that one's remark. */
static const double NOTABLE_PART = 0.05, NAMED_PART = 0.2;

typedef struct {
	const Subject *subject;
	uint64_t least_samples;
	GArray *lines;
} Writer;

static bool is_shown(const Link *link, const Link *parent, uint64_t least_samples)
{
	return link->samples >= least_samples && link->samples >= NOTABLE_PART * parent->samples;
}

static int count_shown(const Link *parent, uint64_t least_samples)
{
	int count = 0;
	for_each (Link, link, parent->children)
		if (is_shown(link, parent, least_samples))
			count += 1 + count_shown(link, least_samples);
	return count;
}

static char *who(const Subject *subject, const Link *link)
{
	const Party *party = link->party;
	if (link->has_several_processes) {
		g_autofree char *name =
			is_outsider(party) ? g_strdup(party->name)
					   : process_name(subject->profile, link->row, party->pid);
		return g_strconcat(name, " (several pids)", NULL);
	}
	if (link->has_several_threads && party->tid && !link->is_elsewhere)
		return g_strdup("one thread or another");
	int pid = link->row ? link->row->thread->process->pid : party->pid;
	return party_label(subject->profile, party, link->row, link->is_elsewhere ? 0 : pid);
}

/* The peer that a wait's remark names, so that the lines under it can say "which". */
static char *main_peer(const Subject *subject, const Link *parent)
{
	const Link *link = parent->children->len ? parent->children->pdata[0] : NULL;
	return link && link->party && link->party->role == PARTY_PEER &&
			       link->samples >= NAMED_PART * parent->samples
		       ? who(subject, link)
		       : NULL;
}

/* Takes `wait` over. */
static char *with_peer(char *wait, const char *peer)
{
	g_autofree char *owned = wait;
	return wait && peer ? g_strjoin(", ", wait, peer, NULL) : g_strdup(wait ?: peer);
}

static char *doing(const Subject *subject, const Link *link)
{
	static const char *const before[] = { "running in", "at", "stopped at" };
	if (is_outsider(link->party)) {
		g_autofree char *state = outsider_state(link->party);
		g_autofree char *remedy = link->has_several_processes && !link->party->is_descendant
						  ? g_strdup("-p would show where")
						  : outsider_remedy(link->party);
		return g_strdup_printf("%s; %s", state ?: "outside the run", remedy);
	}
	if (!link->row)
		return g_strdup(link->party->tid ? "not seen in that shot"
						 : "idle in every other thread");
	g_autofree char *site = place_label(&subject->places[link->row->stack->id]);
	return g_strjoin(" ", before[link->row->state], site, NULL);
}

char *link_text(const Subject *subject, const Link *link, const char *named)
{
	if (!link->party) {
		const char *phrase = kernel_wait_phrase(link->row);
		return phrase ? g_strdup_printf("waiting for %s (%s)", phrase, link->row->wchan)
			      : g_strdup_printf("in the kernel's %s", link->row->wchan);
	}
	g_autofree char *name = who(subject, link), *what = doing(subject, link);
	PartyRole role = link->party->role;
	if (role == PARTY_TEAM)
		return g_strconcat(link->row ? "while another thread was " : "while the team was ",
				   what, NULL);
	if (role == PARTY_HOLDER || role == PARTY_LISTENER)
		return g_strdup_printf("%s %s, %s", role_phrase(role), name, what);
	bool is_named = !g_strcmp0(name, named);
	if (!link->party->tid && link->row)
		return is_named ? g_strconcat("where a thread was ", what, NULL)
				: g_strdup_printf("a thread of %s was %s", name, what);
	return g_strdup_printf("%s was %s", is_named ? "which" : name, what);
}

char *link_remark(const Link *link, bool leads_on)
{
	const Sample *row = link->row;
	if (!link->party)
		return NULL;
	if (link->has_come_round)
		return g_strdup("and so round again");
	const Resource *resource = row ? row->resource : link->party->resource;
	Mostly wait = { row ? row->wait : link->party->wait,
			link->has_several_resources ? NULL : resource,
			resource ? resource->counts.replies : 0 };
	if (row && row->wait == WAIT_FUTEX)
		wait.futex = futex_purpose(row->stack);
	g_autofree char *label = mostly_label(&wait);
	bool is_dead_end =
		row && row->wait == WAIT_FUTEX && !leads_on && wait.futex != FUTEX_FOR_TIME;
	return is_dead_end ? g_strconcat(label, "; no owner is known", NULL)
			   : g_steal_pointer(&label);
}

static void add_lines(Writer *writer, const Link *parent, int depth)
{
	g_autofree char *named = main_peer(writer->subject, parent);
	for_each (Link, link, parent->children) {
		if (!is_shown(link, parent, writer->least_samples))
			break;
		g_autofree char *peer = main_peer(writer->subject, link);
		ChainLine line = { link->samples, depth, link_text(writer->subject, link, named),
				   with_peer(link_remark(link, link->children->len), peer) };
		g_array_append_val(writer->lines, line);
		add_lines(writer, link, depth + 1);
	}
}

static void line_clear(void *line)
{
	g_free(((ChainLine *)line)->text);
	g_free(((ChainLine *)line)->remark);
}

static uint64_t least_that_fits(const Subject *subject, const Outline *outline,
				const Chains *chains)
{
	uint64_t least = MAX(outline->threshold * subject->selection->samples / 2, 1);
	for (;; least += least / 4 + 1) {
		int count = 0;
		for (guint row = 0; row < outline->rows->len; row++)
			count += count_shown(&chains->roots[row], least);
		if (count <= MOST_LINES)
			return least;
	}
}

ChainLines *chain_lines_new(const Subject *subject, const Outline *outline, const Chains *chains)
{
	ChainLines *lines = g_new0(ChainLines, 1);
	Writer writer = { subject, least_that_fits(subject, outline, chains) };
	for (guint row = 0; row < outline->rows->len; row++) {
		g_autofree char *peer = main_peer(subject, &chains->roots[row]);
		lines->remarks[row] =
			with_peer(mostly_label(&outline_row(outline, row)->mostly), peer);
		lines->of_row[row] = writer.lines = g_array_new(FALSE, FALSE, sizeof(ChainLine));
		g_array_set_clear_func(writer.lines, line_clear);
		add_lines(&writer, &chains->roots[row], 1);
		lines->count += (int)writer.lines->len;
	}
	return lines;
}

void chain_lines_free(ChainLines *lines)
{
	for (guint row = 0; row < OUTLINE_MAX_ROWS; row++) {
		g_clear_pointer(&lines->of_row[row], g_array_unref);
		g_free(lines->remarks[row]);
	}
	g_free(lines);
}
