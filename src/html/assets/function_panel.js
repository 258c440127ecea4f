/* Shows the callers, callees and lines of the chosen function. */
/* global breakDown, byId, counted, element, percent */
/* exported FunctionPanel */
"use strict";

const MOST_ENTRIES = 40;

class FunctionPanel {
	constructor(change) {
		this.change = change;
		byId("function").tabIndex = -1;
	}

	show({ selection, chosen }) {
		if (selection === this.selection && chosen === this.chosen)
			return;
		Object.assign(this, { selection, chosen });
		const body = byId("function");
		const { row, callers, callees, lines } = breakDown(selection, chosen);
		byId("function-name").textContent = chosen ? chosen.name : "Callers and callees";
		byId("function-share").textContent =
			row ? `${this.share(row.samples)}, ${this.share(row.self)} in itself` : "";
		if (!row) {
			const why = chosen ? "It is in none of these samples." : "Choose a function.";
			return body.replaceChildren(element("p", "hint", why));
		}
		const about = [chosen.fullName !== chosen.name && chosen.fullName, chosen.module];
		body.replaceChildren(
			element("p", "hint", about.filter(Boolean).join(" · ")),
			this.list("callers", "Called by", callers, entry => this.link(entry)),
			this.list("callees", "Calls", callees, entry => this.link(entry)),
			this.list("lines", "Lines", lines.filter(({ key }) => key.place),
				entry => this.line(entry)));
		body.scrollTop = 0;
	}

	share(samples) {
		return percent(samples / this.selection.samples);
	}

	list(id, title, rows, entryOf) {
		const more = rows.length - MOST_ENTRIES;
		const list = element("div", "", element("h3", "", title),
			...rows.slice(0, MOST_ENTRIES).map(entryOf),
			more > 0 ? element("p", "hint", `and ${more} smaller`) : null);
		list.id = id;
		list.hidden = !rows.length;
		return list;
	}

	entry(tag, { samples }, ...content) {
		const entry = element(tag, "entry", element("span", "share", this.share(samples)),
			...content);
		entry.style.setProperty("--share", 100 * samples / this.selection.samples + "%");
		entry.title = counted(samples, "sample");
		return entry;
	}

	link(row) {
		const button = this.entry("button", row, element("span", "", row.key.name));
		button.addEventListener("click", () => {
			this.change({ chosen: row.key });
			byId("function").focus({ preventScroll: true });
		});
		return button;
	}

	line(row) {
		return this.entry("div", row, element("span", "place", row.key.place),
			element("span", "", row.key.source || ""));
	}
}
