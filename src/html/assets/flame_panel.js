/* Draws the flame graph, with the root on top, and lets the mouse and the keys move in it. */
/* global byId, colours, counted, fillLegend, hideTooltip, percent, showTooltip, run,
   CallNode, ScrollingCanvas */
/* exported FlamePanel */
"use strict";

const BOX_HEIGHT = 20;
const NARROWEST_BOX = 1;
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
		this.surface = new ScrollingCanvas(byId("flame"), () => this.draw());
		this.root = this.zoomed = this.cursor = null;
		const { canvas, scroller } = this.surface;
		canvas.addEventListener("pointermove", event => this.describe(event));
		canvas.addEventListener("click", event => this.zoomTo(this.nodeAt(event)));
		scroller.addEventListener("keydown", event => this.press(event));
		byId("zoom-out").addEventListener("click", () => this.zoomTo(this.root));
		fillLegend(byId("origins"), ORIGINS.filter(({ colour }) =>
			run.functions.some(fn => fn.origin === colour)));
	}

	get isZoomed() {
		return this.zoomed !== this.root;
	}

	show(state) {
		const old = this.state;
		this.state = state;
		const sameShape = old && old.inverted === state.inverted && old.runtime === state.runtime;
		if (!sameShape || old.selection !== state.selection) {
			this.root = CallNode.root(state);
			this.zoomed = sameShape ? this.zoomed.findIn(this.root) : this.root;
			this.cursor = this.zoomed;
		}
		this.layOut();
		this.draw();
		byId("zoom-out").hidden = !this.isZoomed;
		byId("flame-status").textContent = this.status();
	}

	status() {
		const { selection, search, matches } = this.state;
		if (search) {
			let found = 0;
			for (const [{ sites }, samples] of selection.stacks)
				found += sites.some(site => matches.has(site.fn)) ? samples : 0;
			return `“${search}” is in ${this.amount(found)}`;
		}
		if (this.cursor !== this.root)
			return `${this.cursor.fn.name}: ${this.amount(this.cursor.samples)}`;
		return "Width is wall-clock time. Click a box to zoom in.";
	}

	amount(samples) {
		return `${counted(samples, "sample")}, ${percent(samples / this.root.samples || 0)}`;
	}

	/* Fills `rows` with the boxes that are wide enough to draw. */
	layOut() {
		const width = this.surface.width;
		const scale = width / this.zoomed.samples;
		this.rows = this.zoomed.path.map(node => [{ node, x: 0, width }]);
		for (;;) {
			const row = [];
			for (const parent of this.rows[this.rows.length - 1]) {
				let x = parent.x;
				for (const node of parent.node.children) {
					if (node.samples * scale < NARROWEST_BOX)
						break;
					row.push({ node, x, width: node.samples * scale });
					x += node.samples * scale;
				}
			}
			if (!row.length)
				return;
			this.rows.push(row);
		}
	}

	draw() {
		const context = this.surface.begin(this.rows.length * BOX_HEIGHT);
		const colour = colours();
		const { top, height } = this.surface;
		context.font = "11.5px " + colour("mono");
		const end = Math.ceil((top + height) / BOX_HEIGHT);
		for (const row of this.rows.slice(Math.floor(top / BOX_HEIGHT), end))
			for (const box of row)
				this.drawBox(context, colour, box, box.node.depth * BOX_HEIGHT - top);
	}

	drawBox(context, colour, { node, x, width }, y) {
		const { search, matches, chosen } = this.state;
		const matched = matches.has(node.fn);
		const inner = width > 3 ? width - 1 : width;
		const faded = search ? !matched : node.depth < this.zoomed.depth;
		const strength = faded ? 0.5 : 1;
		context.globalAlpha = strength * SHADES[(node.fn.id || 0) % SHADES.length];
		context.fillStyle = colour(matched ? "match" : node.fn.origin);
		context.fillRect(x, y, inner, BOX_HEIGHT - 1);
		context.globalAlpha = strength;
		context.fillStyle = colour("text");
		if (width > 25)
			context.fillText(ScrollingCanvas.fit(context, node.fn.name, width - 9), x + 5,
				y + BOX_HEIGHT / 2);
		if (node.fn === chosen || (node === this.cursor && node.parent)) {
			context.strokeStyle = colour(node === this.cursor ? "text" : "accent");
			context.strokeRect(x + 0.5, y + 0.5, inner - 1, BOX_HEIGHT - 2);
		}
	}

	nodeAt({ offsetX, offsetY }) {
		const row = this.rows[Math.floor((offsetY + this.surface.top) / BOX_HEIGHT)] || [];
		const box = row.find(({ x, width }) => x <= offsetX && offsetX < x + width);
		return box && box.node;
	}

	describe(event) {
		const node = this.nodeAt(event);
		if (!node)
			return hideTooltip();
		const { name, file, module } = node.fn;
		const where = [module, file].filter(Boolean).join(" · ");
		showTooltip(event, [name, this.amount(node.samples), where]);
	}

	moveTo(node) {
		this.cursor = node;
		this.change(node.fn.origin === "plain" ? {} : { chosen: node.fn });
		this.surface.reveal(node.depth * BOX_HEIGHT, (node.depth + 1) * BOX_HEIGHT);
	}

	zoomTo(node) {
		if (!node)
			return;
		this.zoomed = node;
		this.moveTo(node);
	}

	press(event) {
		const { depth, parent } = this.cursor;
		const nodesOf = row => (this.rows[row] || []).map(box => box.node);
		const row = nodesOf(depth);
		const targets = {
			ArrowUp: parent,
			ArrowDown: nodesOf(depth + 1).find(node => node.parent === this.cursor),
			ArrowLeft: row[row.indexOf(this.cursor) - 1],
			ArrowRight: row[row.indexOf(this.cursor) + 1],
		};
		if (event.key === "Enter")
			this.zoomTo(this.cursor);
		else if (event.key in targets)
			this.moveTo(targets[event.key] || this.cursor);
		else
			return;
		event.preventDefault();
	}
}
