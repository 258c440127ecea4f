/* Shows the callers, callees and lines of the chosen function. */
/* global breakDown, button, byId, counted, element, percent */
/* exported FunctionPanel */
"use strict";

const MOST_ENTRIES = 40;

class FunctionPanel {
	constructor(change) {
		this.change = change;
		this.body = byId("neighbours");
		this.body.tabIndex = -1;
	}

	show({ selection, shownFunction: fn }) {
		if (selection === this.selection && fn === this.fn)
			return;
		Object.assign(this, { selection, fn });
		const { row, callers, callees, lines } = fn ? breakDown(selection, fn) : {};
		byId("function-name").textContent = row ? fn.name : "Callers and callees";
		if (!row)
			return this.body.replaceChildren(element("p", "hint", "Choose a function."));
		this.row = row;
		const share = element("p", "",
			`${this.amount(row.samples)}; in itself ${this.amount(row.self)}`);
		share.id = "function-share";
		const about = [fn.fullName !== fn.name && fn.fullName, fn.module];
		this.body.replaceChildren(share,
			element("p", "hint", about.filter(Boolean).join(" · ")),
			this.list("callers", "Called by", callers, entry => this.link(entry)),
			this.list("callees", "Calls", callees, entry => this.link(entry)),
			this.list("lines", "Lines", lines.filter(({ key }) => key.place),
				entry => this.line(entry)));
		this.body.scrollTop = 0;
	}

	amount(samples) {
		return `${percent(samples / this.selection.samples)} (${counted(samples, "sample")})`;
	}

	list(id, title, rows, entryOf) {
		const more = rows.length - MOST_ENTRIES;
		const titles = ["of it", "of all", "n"].map(text => element("span", "number", text));
		const list = element("div", "",
			element("h3", "columns", ...titles, element("span", "", title)),
			...rows.slice(0, MOST_ENTRIES).map(row => this.withBar(entryOf(row), row)),
			more > 0 ? element("p", "hint", `and ${more} smaller`) : null);
		list.id = id;
		list.hidden = !rows.length;
		return list;
	}

	withBar(entry, { samples }) {
		entry.style.setProperty("--share", 100 * samples / this.row.samples + "%");
		return entry;
	}

	/* Its share of the function's samples, and of all. */
	numbers({ samples }) {
		return [
			element("span", "number share", percent(samples / this.row.samples)),
			element("span", "number", percent(samples / this.selection.samples)),
			element("span", "number hint", String(samples)),
		];
	}

	link(row) {
		return button("entry columns", () => {
			this.change({ function: row.key });
			this.body.focus({ preventScroll: true });
		}, ...this.numbers(row), element("span", "", row.key.name));
	}

	line(row) {
		const { place, source } = row.key;
		return element("div", "entry columns", ...this.numbers(row),
			element("span", "", place, source && element("div", "source", source)));
	}
}
