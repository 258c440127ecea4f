/* The ranked rows, with their intervals and source lines. */
/* global byId, counted, element, isMiss, outlineOf, percent, percentRange, rangeOf, rank, run */
/* exported RankingPanel */
"use strict";

const ROWS_AT_A_TIME = 200;
const FEW_SHOTS = 20;

function label(name, place, ...rest) {
	return element("div", "label", element("span", "name", name), " ",
		element("span", "place", place || ""), ...rest);
}

function sourceOf({ source }) {
	return source && source.length > 1 ? element("div", "source", source) : null;
}

/* For each key: the function of a row, and the lines that describe it. */
const ROW_KINDS = {
	site: {
		fn: site => site.fn,
		lines: ({ fn, line, callee }) => [
			callee === null ? label(fn.name, line.place) :
				label(fn.name, line.place, element("span", "arrow", " → "), callee),
			sourceOf(line),
		],
	},
	line: { fn: line => line.fn, lines: line => [label(line.fn.name, line.place), sourceOf(line)] },
	function: { fn: fn => fn, lines: fn => [label(fn.name, fn.file || fn.module)] },
	module: { lines: ({ name, path }) => [label(name || "?", path)] },
	thread: { lines: thread => [label(thread.title, thread.process.title)] },
	process: { lines: process => [label(process.title)] },
};

class RankingPanel {
	constructor(change) {
		this.change = change;
		this.body = byId("ranking").tBodies[0];
		this.body.addEventListener("keydown", event => this.press(event));
		this.state = {};
	}

	get firstFunction() {
		const [first] = this.rows;
		return first && this.kind.fn ? this.kind.fn(first.key) : null;
	}

	/* Whether the samples are those of the text report, whose rows and findings then apply. */
	get isAsReported() {
		const { range, thread, scope } = this.state;
		return !range && !thread && scope === run.view.scope;
	}

	show(state) {
		const same = ["selection", "by", "all", "search"]
			.every(name => state[name] === this.state[name]);
		this.state = state;
		if (same)
			return;
		this.kind = ROW_KINDS[state.by];
		this.rows = this.findRows();
		this.body.replaceChildren();
		this.body.closest(".scroller").scrollTop = 0;
		this.addRows();
		byId("ranking-key").textContent = state.by === "site" ? "call site" : state.by;
		byId("ranking").classList.toggle("with-self", this.hasSelf);
		const { samples, shots } = state.selection;
		byId("ranked").textContent = `${counted(samples, "sample")} in ${counted(shots, "shot")}`;
	}

	get hasSelf() {
		return ["line", "function", "module"].includes(this.state.by);
	}

	findRows() {
		const { selection, by, all, search } = this.state;
		if (search)
			return rank(selection, by).filter(({ key }) => this.matches(key));
		if (all || !this.kind.fn)
			return rank(selection, by);
		if (by === "site")
			return this.isAsReported ? run.outline : outlineOf(selection);
		/* A runtime's frames would otherwise lead, with _start at 100%. */
		const rows = rank(selection, by);
		return rows.filter(row => row.self || this.kind.fn(row.key).origin !== "runtime");
	}

	matches(key) {
		const names = this.kind.fn ? [this.kind.fn(key).name, key.callee] : [key.name, key.title];
		const wanted = this.state.search.toLowerCase();
		return names.some(name => name && name.toLowerCase().includes(wanted));
	}

	addRows() {
		const shown = this.body.rows.length;
		const next = this.rows.slice(shown, shown + ROWS_AT_A_TIME);
		this.body.append(...next.map(row => this.tableRow(row)));
		if (!shown && next.length)
			this.body.rows[0].tabIndex = 0;
		const more = element("button", "", `Show more of ${counted(this.rows.length, "row")}`);
		more.addEventListener("click", () => this.addRows());
		more.hidden = this.body.rows.length === this.rows.length;
		const findings = this.isAsReported ? run.findings.filter(Boolean) : [];
		byId("ranking-notes").replaceChildren(more,
			...findings.map(text => element("pre", "", text)),
			element("p", "", this.notes().filter(Boolean).join(" ")));
	}

	notes() {
		const { selection, all, search, by, scope } = this.state;
		if (!selection.samples)
			return ["There are no such samples."];
		if (!this.rows.length)
			return [search ? "No row matches." : "No row stands out; try “every row”."];
		const picked = by === "site" ? "The main sites in your code are shown" :
			"Rows of runtime code that only call others are left out";
		return [
			this.kind.fn && "A row includes what it calls, so rows overlap.",
			this.kind.fn && !all && !search && `${picked}; “every row” has the rest.`,
			selection.idle && `Not ranked: ${counted(selection.idle, "idle sample")}.`,
			selection.allIdle && scope !== "idle" && "All were idle, so all are ranked.",
			selection.shots < FEW_SHOTS && "The shots are few, so go by the ranges.",
		];
	}

	static gauge(share, { low, high }) {
		const band = element("span");
		band.style.left = 100 * low + "%";
		band.style.right = 100 * (1 - high) + "%";
		const tick = element("span", "tick");
		tick.style.left = 100 * share + "%";
		return element("div", "gauge", band, tick);
	}

	tableRow({ key, samples, self = 0, indent = 0, remark = null, details = [] }) {
		const { selection } = this.state;
		const share = samples / selection.samples;
		const isOfCode = !["thread", "process"].includes(this.state.by) && !isMiss(key);
		const interval = rangeOf(selection, samples, isOfCode);
		const [first, ...rest] = this.kind.lines(key);
		const what = element("div", indent ? "nested" : "",
			element("div", "headline", first, remark && element("span", "note", remark)),
			...rest, ...details.map(text => element("div", "detail", text)));
		what.style.marginLeft = 14 * Math.max(0, indent - 1) + "px";
		what.title = first.textContent;
		const row = element("tr", "",
			element("td", "number share", percent(share)),
			element("td", "", RankingPanel.gauge(share, interval)),
			element("td", "number hint", percentRange(interval)),
			element("td", "number hint", String(samples)),
			element("td", "number self", percent(self / selection.samples)),
			element("td", "what", what));
		row.tabIndex = -1;
		row.addEventListener("focus", () => this.choose(row, key));
		return row;
	}

	/* Tab stops at one row only; the arrows reach the others. */
	choose(chosenRow, key) {
		for (const row of this.body.rows) {
			row.classList.toggle("chosen", row === chosenRow);
			row.tabIndex = row === chosenRow ? 0 : -1;
		}
		if (this.kind.fn)
			this.change({ chosen: this.kind.fn(key) });
	}

	focus() {
		const row = this.body.querySelector("[tabindex='0']");
		if (row)
			row.focus();
	}

	press(event) {
		const { nextElementSibling, previousElementSibling } = event.target;
		const next = { ArrowDown: nextElementSibling, ArrowUp: previousElementSibling }[event.key];
		if (!next)
			return;
		event.preventDefault();
		next.focus();
	}
}
