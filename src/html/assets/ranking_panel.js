/* The ranked rows, with their intervals, source lines and chains of waits. */
/* global button, byId, counted, element, findTables, isAsReported, isMiss, percent, percentRange,
   rangeOf, run, withArrows, ROW_KINDS */
/* exported RankingPanel */
"use strict";

const ROWS_AT_A_TIME = 200;
const FEW_SHOTS = 20;
const INDENT_PIXELS = 12;
const DEEPEST_INDENT = 6;

class RankingPanel {
	constructor(change) {
		this.change = change;
		this.table = byId("ranking");
		this.table.addEventListener("keydown", event => this.press(event));
		this.state = {};
	}

	get firstFunction() {
		const { fn } = ROW_KINDS[this.main.kind];
		return fn && this.main.rows.length ? fn(this.main.rows[0].key) : null;
	}

	get rowElements() {
		return Array.from(this.table.querySelectorAll(".row"));
	}

	show(state) {
		const same = ["selection", "by", "all", "found"]
			.every(name => state[name] === this.state[name]);
		this.state = state;
		if (same)
			return;
		const hadFocus = this.table.contains(document.activeElement);
		const tables = findTables(state);
		this.main = tables[tables.length - 1];
		this.table.replaceChildren(...tables.map(table => this.tableBody(table)));
		this.table.lastChild.id = "rows";
		this.table.classList.toggle("with-self", Boolean(ROW_KINDS[state.by].hasSelf));
		this.table.closest(".scroller").scrollTop = 0;
		this.makeTabStop(this.rowElements[0]);
		if (hadFocus)
			this.table.focus({ preventScroll: true });
		const { samples, shots, scope } = state.selection;
		byId("ranked").textContent = `${counted(samples, "sample")} in ${counted(shots, "shot")}`;
		const findings = isAsReported(state) ? scope.findings.filter(Boolean) : [];
		byId("ranking-notes").replaceChildren(...findings.map(text => element("pre", "", text)),
			element("p", "", this.notes().filter(Boolean).join(" ")));
	}

	/* Of the rows of the function that is shown, the one with the focus, or else the first. */
	mark(fn) {
		const rows = this.rowElements.filter(row => fn && row.fn === fn);
		const chosen = rows.find(row => row.tabIndex === 0) || rows[0];
		for (const row of this.rowElements)
			row.classList.toggle("chosen", row === chosen);
	}

	notes() {
		const { selection, all, found, by } = this.state;
		if (!selection.samples)
			return ["There are no such samples."];
		if (!this.main.rows.length)
			return [found ? "No row matches." : "No row stands out; try “every row”."];
		const isOfCode = ROW_KINDS[by].fn;
		const picked = by === "site" ? "The main sites in your code are shown" :
			"Rows of runtime code that only call others are left out";
		return [
			isOfCode && "A row includes what it calls, so rows overlap.",
			isOfCode && !all && !found && `${picked}; “every row” has the rest.`,
			this.main.rows[0].key.kind && "Click a row to rank only its samples.",
			selection.idle && `Not ranked: ${counted(selection.idle, "idle sample")}.`,
			selection.allIdle && "All were idle, so all are ranked.",
			selection.shots < FEW_SHOTS && "The shots are few, so go by the ranges.",
		];
	}

	tableBody(table) {
		const body = element("tbody", table.kind, element("tr", "",
			element("th", "number", "share"),
			element("th", "gauges"),
			element("th", "number", "95% range"),
			element("th", "number count", run.of === "tasks" ? "tasks" : "n"),
			element("th", "number self", ROW_KINDS[table.kind].hasSelf ? "self" : ""),
			element("th", "what", table.title)));
		this.addRows(body, table, 0, table.most || ROWS_AT_A_TIME);
		return body;
	}

	addRows(body, table, first, end) {
		body.append(...table.rows.slice(first, end).flatMap(row => [
			this.tableRow(table.kind, row),
			...(row.chain || []).map(line => this.chainRow(line, row.indent || 0)),
		]));
		if (end >= table.rows.length)
			return;
		const more = element("td", "", button("", () => {
			more.parentElement.remove();
			this.addRows(body, table, end, end + ROWS_AT_A_TIME);
		}, `Show more of ${counted(table.rows.length, "row")}`));
		more.colSpan = body.rows[0].cells.length;
		body.append(element("tr", "more", more));
	}

	static gauge(share, { low, high }) {
		const band = element("span");
		band.style.left = 100 * low + "%";
		band.style.right = 100 * (1 - high) + "%";
		const tick = element("span", "tick");
		tick.style.left = 100 * share + "%";
		return element("div", "gauge", band, tick);
	}

	/* Of tasks, how many there were on average. */
	countOf(samples) {
		const { first, end } = this.state.selection;
		const mean = samples / (end - first);
		if (run.of !== "tasks")
			return String(samples);
		return mean < 99.95 ? mean.toFixed(1) : Math.round(mean).toLocaleString("en");
	}

	static indented(indent, ...content) {
		const what = element("div", indent ? "nested" : "", ...content);
		const levels = Math.min(Math.max(0, indent - 1), DEEPEST_INDENT);
		what.style.marginLeft = INDENT_PIXELS * levels + "px";
		return element("td", "what", what);
	}

	static headline(first, remark) {
		return element("div", "headline", first, " ",
			remark ? element("span", "note", remark) : null);
	}

	tableRow(kindName, ranked) {
		const { key, samples, self, indent = 0, remark, details = [] } = ranked;
		const { selection } = this.state;
		const kind = ROW_KINDS[kindName];
		const share = samples / selection.samples;
		const interval = ranked.interval || rangeOf(selection, samples, !key.kind && !isMiss(key));
		const [first, ...rest] = kind.lines(ranked);
		const row = element("tr", "row ranked",
			element("td", "number share", percent(share)),
			element("td", "gauges", RankingPanel.gauge(share, interval)),
			element("td", "number hint", percentRange(interval)),
			element("td", "number hint count", this.countOf(samples)),
			element("td", "number self", kind.hasSelf ? percent(self / selection.samples) : ""),
			RankingPanel.indented(indent, RankingPanel.headline(first, remark), ...rest,
				...details.map(text => element("div", "detail", text))));
		row.fn = kind.fn && kind.fn(key);
		row.title = kind.hasSelf ? `In itself: ${counted(self, "sample")}` : "";
		return this.interactive(row, key.kind && (() => this.narrowTo(key)));
	}

	/* Ranking one thread by thread would say nothing. */
	narrowTo(group) {
		const { by } = this.state;
		const next = { command: "process", process: "site", thread: "site" }[by] || by;
		this.change({ only: group, by: next });
	}

	chainRow(line, indent) {
		const text = element("div", line.fn ? "detail link" : "detail", withArrows(line.text));
		const row = element("tr", "row chain",
			element("td", "number", percent(line.samples / this.state.selection.samples)),
			element("td", "gauges"), element("td"),
			element("td", "number hint count", String(line.samples)),
			element("td", "self"),
			RankingPanel.indented(indent + line.depth + 1,
				RankingPanel.headline(text, line.remark)));
		row.title = line.fn ? "Click to see what it was doing" : "";
		return this.interactive(row, line.fn && (() => this.followTo(line)));
	}

	followTo({ party, fn, isIdle }) {
		const scope = isIdle || this.state.scope === "idle" ? "idle" : "active";
		const isEverything = party && party.samples.length === run.samples.length;
		this.change({ only: isEverything ? null : party, function: fn, scope, search: "" });
	}

	/* Focus shows a row's function. A click or Enter also acts, if there is anything to do. */
	interactive(row, act) {
		row.tabIndex = -1;
		row.addEventListener("focus", () => {
			this.makeTabStop(row);
			if (row.fn)
				this.change({ function: row.fn }, false);
		});
		if (act)
			row.addEventListener("click", act);
		return row;
	}

	/* Tab stops at one row only; the arrows reach the others. */
	makeTabStop(stop) {
		for (const row of this.rowElements)
			row.tabIndex = row === stop ? 0 : -1;
	}

	focus() {
		(this.table.querySelector("[tabindex='0']") || this.table).focus();
	}

	focusFirstMatch() {
		(this.table.querySelector("#rows .row") || this.table).focus();
	}

	press(event) {
		const rows = this.rowElements;
		const index = rows.indexOf(event.target);
		const next = { ArrowDown: rows[index + 1], ArrowUp: rows[index - 1] }[event.key];
		if (event.key === "Enter" && index >= 0)
			event.target.click();
		if (!next)
			return;
		event.preventDefault();
		next.focus();
	}
}
