/* The state of the page, its controls and its keys. Every change goes through `change`. */
/* global byId, element, counted, run, selectSamples,
   FlamePanel, FunctionPanel, RankingPanel, TimelinePanel */
"use strict";

let state = {
	...run.view,
	range: null,
	thread: null,
	inverted: false,
	runtime: true,
	search: "",
	matches: new Set(),
	chosen: null,
	selection: null,
};

const timeline = new TimelinePanel(change);
const ranking = new RankingPanel(change);
const functionPanel = new FunctionPanel(change);
const flame = new FlamePanel(change);

function findMatches(search) {
	const wanted = search.toLowerCase();
	return new Set(run.functions.filter(fn => wanted && fn.name.toLowerCase().includes(wanted)));
}

function change(changes) {
	state = { ...state, ...changes };
	if (!state.selection || ["scope", "range", "thread"].some(name => name in changes))
		state.selection = selectSamples(state);
	if ("search" in changes)
		state.matches = findMatches(state.search);
	ranking.show(state);
	/* Until the user chooses a function, the first row's is shown. */
	const shown = { ...state, chosen: state.chosen || ranking.firstFunction };
	for (const panel of [timeline, functionPanel, flame])
		panel.show(shown);
	for (const [id, property] of CONTROLS)
		byId(id)[property] = state[id];
}

/* Each has the id of the field of the state that it sets. */
const CONTROLS = [
	["by", "value"], ["scope", "value"], ["search", "value"],
	["all", "checked"], ["inverted", "checked"], ["runtime", "checked"],
];

function showSummary() {
	document.title = `${run.title} – stackshot`;
	byId("command").textContent = byId("command").title = run.title;
	if (run.deadlocks)
		byId("summary").append(element("pre", "alarm", run.deadlocks));
	const [heading, ...rest] = run.heading;
	byId("summary").append(element("p", "", heading),
		...rest.map(line => element("p", "hint", line)));
	if (!run.warnings.length)
		return;
	const warnings = element("ul");
	for (const message of run.warnings)
		warnings.append(element("li", "", message));
	const details = element("details", "",
		element("summary", "", counted(run.warnings.length, "warning")), warnings);
	details.open = run.warnings.length <= 2;
	byId("summary").append(details);
}

function setTheme(dark) {
	document.documentElement.dataset.theme = dark ? "dark" : "light";
	byId("theme").textContent = dark ? "Light" : "Dark";
	change({});
}

function toggleTheme() {
	setTheme(document.documentElement.dataset.theme !== "dark");
}

function rankByNextKey() {
	const { options, selectedIndex } = byId("by");
	change({ by: options[(selectedIndex + 1) % options.length].value });
}

function undo() {
	if (state.search || document.activeElement === byId("search")) {
		byId("search").blur();
		change({ search: "" });
	} else if (flame.isZoomed) {
		flame.zoomTo(flame.root);
	} else {
		change({ range: null, thread: null });
	}
}

const KEYS = new Map([
	["/", () => byId("search").select()],
	["?", () => byId("keys").showModal()],
	["1", () => byId("timeline").focus()],
	["2", () => ranking.focus()],
	["3", () => byId("flame").focus()],
	["a", () => change({ all: !state.all })],
	["b", rankByNextKey],
	["i", () => change({ inverted: !state.inverted })],
	["r", () => change({ runtime: !state.runtime })],
	["t", toggleTheme],
	["Escape", undo],
]);

function press(event) {
	const typing = event.target === byId("search") && event.key !== "Escape";
	const modified = event.ctrlKey || event.metaKey || event.altKey;
	if (typing || modified || byId("keys").open || !KEYS.has(event.key))
		return;
	event.preventDefault();
	KEYS.get(event.key)();
}

for (const [id, property] of CONTROLS)
	byId(id).addEventListener(id === "search" ? "input" : "change",
		() => change({ [id]: byId(id)[property] }));
byId("theme").addEventListener("click", toggleTheme);
byId("show-keys").addEventListener("click", KEYS.get("?"));
byId("close-keys").addEventListener("click", () => byId("keys").close());
window.addEventListener("keydown", press);
window.addEventListener("resize", () => change({}));

const prefersDark = window.matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
showSummary();
setTheme(prefersDark.matches);
