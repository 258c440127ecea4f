/* The page of a diff, whose changes and noise html_diff.c has already judged. */
/* global button, byId, counted, element, fillLegend, oneOf, percent, withArrows, App, FlameGraph,
   FlameNode, FLAG, TEXT */
"use strict";

const ROWS_AT_A_TIME = 200;
const UNCHANGED_SHOWN = 5;

const diff = JSON.parse(byId("run").textContent);
const TRENDS = [
	{ colour: "slower", label: diff.inSeconds ? "slower" : "larger share" },
	{ colour: "faster", label: diff.inSeconds ? "faster" : "smaller share" },
	{ colour: "noise", label: "within noise" },
];

/* With both runs in the width, what is gone has a box as well as what is new. */
function treeOf(width) {
	const sides = width === "both" ? ["before", "after"] : [width];
	const nodes = [];
	for (const [id, box] of diff.boxes.entries()) {
		const node = new FlameNode(nodes[box.parent] || null, id);
		const size = sides.reduce((sum, side) => sum + box[side].share * diff.wholes[side], 0);
		nodes.push(Object.assign(node, { box, name: box.name, size, children: [] }));
		if (node.parent && size)
			node.parent.children.push(node);
	}
	for (const node of nodes)
		node.children.sort((a, b) => b.size - a.size);
	return nodes[0];
}

function changeOf({ change, noise, trend, fate }) {
	const verdict = `${trend === "noise" ? "within" : "beyond"} the noise of ${noise}`;
	return fate ? `${change} (${fate}), ${verdict}` : `${change}, ${verdict}`;
}

function amountOf({ time, share, samples }) {
	return [time, percent(share), counted(samples, "sample")].filter(Boolean).join(", ");
}

const graph = new FlameGraph({
	lookOf: ({ box, name }) => ({ colour: box.trend, isChosen: name === app.state.function }),
	describe: ({ box }) => [box.name, changeOf(box),
		"before: " + amountOf(box.before), "after: " + amountOf(box.after)],
	describeThin: nodes => [`${counted(nodes.length, "box")}, each too thin to draw`],
	moveTo: () => app.update({}),
	zoomTo: node => app.change({ zoom: node.address }),
});

function tableRow(row) {
	const { change, noise, trend, fate, before, after, name, fn } = row;
	const made = element("tr", "row ranked " + trend,
		element("td", "number share", element("span", "swatch"),
			(trend === "noise" ? "~ " : "") + change),
		element("td", "number hint", noise),
		element("td", "number count", before.time || ""),
		element("td", "number count", after.time || ""),
		element("td", "number hint", `${percent(before.share)} → ${percent(after.share)}`),
		element("td", "what", element("div", "headline",
			element("div", "label", withArrows(name)), " ",
			fate && element("span", "note", fate))));
	made.tabIndex = 0;
	made.addEventListener("focus", () => {
		for (const other of byId("rows").rows)
			other.classList.toggle("chosen", other === made);
		app.update({ function: fn });
	});
	return made;
}

function addRows(rows, first) {
	const end = first + ROWS_AT_A_TIME;
	byId("rows").append(...rows.slice(first, end).map(tableRow));
	const more = button("", () => addRows(rows, end),
		`Show more of ${counted(rows.length, "row")}`);
	byId("more").replaceChildren(...end < rows.length ? [more] : []);
}

/* As in the text, the changes come before what is only noise. */
function showTable({ by, all }) {
	const rows = diff[by].filter(row => all || row.notable);
	const unchanged = rows.filter(row => row.trend === "noise");
	byId("rows").replaceChildren();
	addRows(rows.filter(row => row.trend !== "noise")
		.concat(all ? unchanged : unchanged.slice(0, UNCHANGED_SHOWN)), 0);
	byId("ranking-key").textContent = by === "site" ? "call site" : by;
}

function show(state, old) {
	if (state.by !== old.by || state.all !== old.all)
		showTable(state);
	if (state.width !== old.width)
		state.tree = treeOf(state.width);
	state.zoom = state.tree.find(state.zoom) ? state.zoom : "";
	graph.show(state.tree, state.tree.find(state.zoom));
	const { parent, box } = graph.cursor;
	byId("flame-status").textContent =
		parent ? `${box.name}: ${changeOf(box)}` : "Click a box to zoom in.";
}

const app = new App({
	fields: {
		by: oneOf(() => ["site", "function", "module"]),
		all: FLAG,
		width: oneOf(() => ["both", "before", "after"]),
		zoom: TEXT,
	},
	usualView: () => ({ ...diff.view, width: "both", zoom: "" }),
	show,
	keys: new Map([["Escape", () => app.change({ zoom: "" })]]),
});

byId("summary").append(element("pre", "", diff.heading), element("p", "heading", diff.verdict));
for (const title of document.querySelectorAll("th.count"))
	title.textContent = diff.inSeconds ? title.textContent : "";
byId("points").hidden = diff.inSeconds;
fillLegend(byId("trends"), TRENDS);
app.start(diff.title);
