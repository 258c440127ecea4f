/* The lines above the timeline, which describe the whole run. */
/* global byId, counted, element, run */
/* exported SummaryPanel */
"use strict";

class SummaryPanel {
	show({ selection: { scope } }) {
		if (scope === this.scope)
			return;
		this.scope = scope;
		const [heading, ...rest] = scope.heading;
		const lacks = run.splits.map(split => split.lack).filter(Boolean);
		byId("summary").replaceChildren(
			...run.alarms.filter(Boolean).map(text => element("pre", "alarm", text)),
			element("p", "heading", heading),
			...[...rest, ...lacks].map(line => element("p", "hint", line)),
			...scope.holders ? [element("pre", "holders", scope.holders)] : [],
			...run.warnings.length ? [SummaryPanel.warnings()] : []);
	}

	static warnings() {
		const list = element("ul");
		for (const message of run.warnings)
			list.append(element("li", "", message));
		const details = element("details", "",
			element("summary", "", counted(run.warnings.length, "warning")), list);
		details.open = run.warnings.length <= 2;
		return details;
	}
}
