#include "text/study.h"

void study_free(Study *study)
{
	const Subject *subject = &study->subject;
	chains_free((Chains *)subject->chains);
	outline_free((Outline *)subject->outline);
	g_free((Place *)subject->places);
	g_free((Tier *)subject->tiers);
	selection_free((Selection *)subject->selection);
	g_free(study);
}

Study *study_new(const Profile *run, View view)
{
	Study *study = g_new(Study, 1);
	study->view = view;
	Selection *selection = select_samples(run, &view);
	const Profile *profile = selection->profile;
	Tier *tiers = judge_frames(profile);
	Place *places = place_stacks(profile, tiers);
	bool has_outline = view.by == RANK_BY_SITE && !view.all && !view.stacks;
	Outline *outline = has_outline ? outline_new(selection, tiers) : NULL;
	study->subject = (Subject){ profile,
				    &study->view,
				    selection,
				    tiers,
				    places,
				    outline,
				    outline ? chains_new(outline, selection, places) : NULL };
	return study;
}
