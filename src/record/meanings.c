#include "record/meanings.h"

/* For an argument that has had one meaning only, and for one that has been reused. */
enum { SHOTS_IF_CONSTANT = 3, SHOTS_IF_REUSED = 32 };

void meanings_clear(Meanings *meanings)
{
	for (int i = 0; i < REMEMBERED_ARGUMENTS; i++)
		g_clear_pointer(&meanings->known[i].trust, g_rc_box_release);
}

static Meaning *meaning_of(Meanings *meanings, MeaningKey key)
{
	for (Meaning *known = meanings->known; known < meanings->known + REMEMBERED_ARGUMENTS;
	     known++)
		if (known->trust && known->key.argument == key.argument &&
		    known->key.aspect == key.aspect)
			return known;
	Meaning *oldest = &meanings->known[meanings->next++ % REMEMBERED_ARGUMENTS];
	g_clear_pointer(&oldest->trust, g_rc_box_release);
	*oldest = (Meaning){ key };
	return oldest;
}

static void change_meaning(Meaning *meaning, guint hash)
{
	if (meaning->trust) {
		meaning->trust->holds &= meaning->shots >= SHOTS_IF_REUSED;
		g_rc_box_release(meaning->trust);
	}
	*meaning = (Meaning){ meaning->key, hash, meaning->hash,
			      meaning->goes_back_and_forth || hash == meaning->former_hash,
			      .trust = g_rc_box_new0(Trust) };
}

Trust *meanings_note(Meanings *meanings, MeaningKey key, guint answer, int64_t shot_ns)
{
	Meaning *meaning = meaning_of(meanings, key);
	guint hash = answer ?: G_MAXUINT;
	if (!meaning->trust || meaning->hash != hash)
		change_meaning(meaning, hash);
	/* Ticks that are collected together are looked up together, and are bound to agree. */
	meaning->shots = MIN(meaning->shots + (meaning->shot_ns != shot_ns), SHOTS_IF_REUSED);
	meaning->shot_ns = shot_ns;
	meaning->trust->holds =
		!meaning->goes_back_and_forth &&
		meaning->shots >= (meaning->former_hash ? SHOTS_IF_REUSED : SHOTS_IF_CONSTANT);
	return meaning->trust;
}
