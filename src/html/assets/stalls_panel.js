/* The longest stalls, under the timeline. Choosing one ranks only it. */
/* global button, byId, counted, element, rangeBetween, run, timeOfShot, withArrows */
/* exported StallsPanel */
"use strict";

const STALLS_SHOWN = 2;
/* Of a shot, so that rounding cannot move an edge to its other side. */
const EDGE_MARGIN = 0.1;

class StallsPanel {
	constructor(change) {
		this.change = change;
	}

	open() {
		const buttons = run.stalls.slice(0, STALLS_SHOWN).map(stall =>
			button("stall", () => this.choose(stall),
				element("span", "name", `Stall of ${stall.when}`), ` ${stall.thread.title} `,
				element("span", "place", withArrows(stall.place))));
		if (run.stalls.length > STALLS_SHOWN)
			buttons.push(button("", () => this.chooseNext(),
				`Next of ${counted(run.stalls.length, "stall")}`));
		byId("stalls").replaceChildren(...buttons);
		byId("stalls").hidden = !buttons.length;
	}

	show(state) {
		this.state = state;
	}

	static rangeOf({ first, end }) {
		return rangeBetween(timeOfShot(first - EDGE_MARGIN), timeOfShot(end - EDGE_MARGIN));
	}

	/* Part of a stall may be in a wait that looks idle. */
	choose(stall) {
		const isAllRanked = this.state.scope !== "cpu" && stall.thread.samples.every(
			({ idle, shot }) => !idle || shot < stall.first || shot >= stall.end);
		const scope = isAllRanked ? this.state.scope : "idle";
		this.change({ only: stall.thread, range: StallsPanel.rangeOf(stall), scope });
	}

	chooseNext() {
		const { only, range } = this.state;
		const current = run.stalls.findIndex(stall =>
			stall.thread === only && String(StallsPanel.rangeOf(stall)) === String(range));
		if (run.stalls.length)
			this.choose(run.stalls[(current + 1) % run.stalls.length]);
	}
}
