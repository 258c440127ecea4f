/* The view of a run, what follows from it, and the page's keys. */
/* global byId, counted, oneOf, openPopulation, percent, populations, rangeBetween, rowOf, run,
   selectSamples, App, CallNode, FlamePanel, FunctionPanel, RankingPanel, Search, StallsPanel,
   SummaryPanel, TimelinePanel, FLAG, TEXT */
"use strict";

const change = (changes, isStep) => app.change(changes, isStep);
const summary = new SummaryPanel();
const timeline = new TimelinePanel(change);
const stalls = new StallsPanel(change);
const ranking = new RankingPanel(change);
const functionPanel = new FunctionPanel(change);
const flame = new FlamePanel(change);

const optionsOf = id => Array.from(byId(id).options);

function readRange(text) {
	const [start, end] = text.split("-").map(Number);
	return start >= 0 && end > start && isFinite(end) ? rangeBetween(start, end) : undefined;
}

/* `of` is read first, since the rows that the others name are that population's. */
const FIELDS = {
	of: { ...TEXT, read: name => openPopulation(name).of },
	scope: oneOf(() => run.scopes.map(scope => scope.name)),
	range: { write: range => range.join("-"), read: readRange },
	only: rowOf(() => run.groups),
	by: oneOf(() => optionsOf("by").map(option => option.value)),
	all: FLAG,
	search: TEXT,
	function: rowOf(() => run.functions),
	inverted: FLAG,
	runtime: FLAG,
	commands: FLAG,
	zoom: TEXT,
};

function usualView() {
	return {
		...run.view, of: populations[0].of, range: null, only: null, search: "", function: null,
		inverted: false, runtime: !run.hasScripts, commands: run.commands.length > 1, zoom: "",
	};
}

function showPopulation(state) {
	openPopulation(state.of);
	if (!run.scopes.some(scope => scope.name === state.scope))
		state.scope = run.view.scope;
	for (const option of optionsOf("scope"))
		option.hidden = option.disabled = !run.scopes.some(scope => scope.name === option.value);
	byId("of").hidden = populations.length < 2;
	for (const panel of [timeline, stalls, flame])
		panel.open();
}

function isInSelection(fn, { stacks }) {
	for (const { frames } of stacks.keys())
		if (frames.some(frame => frame.fn === fn))
			return true;
	return false;
}

/* Adds what follows from the view, and drops choices that have lost their meaning. */
function derive(state, old, changes) {
	const differs = (...names) => names.some(name => state[name] !== old[name]);
	if (differs("of")) {
		Object.assign(state, { only: null, function: null, zoom: "" }, changes);
		showPopulation(state);
	}
	if (differs("of", "scope", "range", "only"))
		state.selection = selectSamples(state);
	if (differs("search") && state.search)
		state.function = changes.function || null;
	if (differs("search", "selection"))
		state.found = state.search.trim() ? new Search(state.search).inside(state.selection) : null;
	if (differs("inverted", "runtime", "commands"))
		state.zoom = changes.zoom || "";
	if (differs("selection", "inverted", "runtime", "commands"))
		state.tree = CallNode.root(state);
	if (!state.tree.find(state.zoom))
		state.zoom = "";
	if (differs("selection") && state.function && !isInSelection(state.function, state.selection))
		state.function = null;
}

function describeSearch({ found, selection }) {
	if (!found)
		return "";
	const { search, samples } = found;
	if (samples)
		return `in ${counted(samples, "sample")}, ${percent(samples / selection.samples)}`;
	const elsewhere = search.inside(selectSamples({ scope: "idle" })).samples;
	return elsewhere ? `only in ${counted(elsewhere, "sample")} not ranked here` : "not found";
}

function show(state, old, changes) {
	derive(state, old, changes);
	ranking.show(state);
	/* Until the user chooses a function, the best match or the first row's is shown. */
	state.shownFunction = state.function || state.found?.best || ranking.firstFunction;
	ranking.mark(state.shownFunction);
	for (const panel of [summary, timeline, stalls, functionPanel, flame])
		panel.show(state);
	if (state.found !== old.found)
		byId("found").textContent = describeSearch(state);
}

function rankByNextKey() {
	const { options, selectedIndex } = byId("by");
	change({ by: options[(selectedIndex + 1) % options.length].value });
}

function undo() {
	const { search, zoom } = app.state;
	change(search ? { search: "" } : zoom ? { zoom: "" } : { range: null, only: null });
}

/* The search stays, and the page's keys work again. */
function leaveSearch(event) {
	if (!["Enter", "ArrowDown", "Escape"].includes(event.key) || event.isComposing)
		return;
	event.preventDefault();
	event.stopPropagation();
	byId("search").blur();
	if (event.key !== "Escape")
		ranking.focusFirstMatch();
}

const toggle = name => () => change({ [name]: !app.state[name] });

const keys = new Map([
	["/", () => byId("search").select()],
	["?", () => byId("keys").showModal()],
	["1", () => byId("timeline").focus()],
	["2", () => ranking.focus()],
	["3", () => byId("flame").focus()],
	["a", toggle("all")],
	["b", rankByNextKey],
	["i", toggle("inverted")],
	["r", toggle("runtime")],
	["s", () => stalls.chooseNext()],
	["Escape", undo],
]);

const app = new App({ fields: FIELDS, usualView, show, keys });
byId("search").addEventListener("keydown", leaveSearch);
byId("show-keys").addEventListener("click", keys.get("?"));
byId("close-keys").addEventListener("click", () => byId("keys").close());
app.start(populations[0].title);
