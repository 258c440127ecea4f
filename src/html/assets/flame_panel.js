/* The flame graph of the ranked samples. */
/* global byId, counted, fillLegend, percent, run, FlameGraph */
/* exported FlamePanel */
"use strict";

const SHADES = [1, 0.7, 0.85]; /* to tell neighbours apart */
const ORIGINS = [
	{ colour: "own", label: "your code" },
	{ colour: "script", label: "script" },
	{ colour: "library", label: "library" },
	{ colour: "runtime", label: "runtime" },
];

class FlamePanel {
	constructor(change) {
		this.change = change;
		this.graph = new FlameGraph(this);
	}

	open() {
		fillLegend(byId("origins"), ORIGINS.filter(({ colour }) =>
			run.functions.some(fn => fn.origin === colour)));
		byId("commands").parentElement.hidden = run.commands.length < 2;
	}

	show(state) {
		this.state = state;
		this.graph.show(state.tree, state.tree.find(state.zoom));
		const { cursor } = this.graph;
		byId("flame-status").textContent = cursor.parent ?
			`${cursor.name}: ${this.amount(cursor.size)}` :
			"Width is wall-clock time. Click a box to zoom in.";
	}

	amount(samples) {
		return `${counted(samples, "sample")}, ${percent(samples / this.state.tree.size || 0)}`;
	}

	lookOf({ fn }) {
		const { found, shownFunction } = this.state;
		const isFound = found && found.functions.has(fn);
		return {
			colour: isFound ? "match" : fn.origin,
			shade: SHADES[fn.id % SHADES.length],
			isFaded: found ? !isFound : undefined,
			isChosen: fn === shownFunction,
		};
	}

	describe({ fn: { name, file, module }, size }) {
		return [name, this.amount(size), [module, file].filter(Boolean).join(" · ")];
	}

	describeThin(nodes) {
		return [
			`${counted(nodes.length, "function")}, each too thin to draw`,
			this.amount(nodes.reduce((sum, node) => sum + node.size, 0)),
			"The ranking by function lists them.",
		];
	}

	static choiceOf({ fn }) {
		return fn.origin === "plain" ? {} : { function: fn };
	}

	moveTo(node) {
		this.change(FlamePanel.choiceOf(node), false);
	}

	zoomTo(node) {
		this.change({ zoom: node.address, ...FlamePanel.choiceOf(node) });
	}
}
