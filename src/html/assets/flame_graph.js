/* A tree as a flame graph, with the root on top, in which the mouse and the keys can move. */
/* global byId, colours, fitText, hideTooltip, showTooltip, ScrollingCanvas */
/* exported FlameGraph, FlameNode */
"use strict";

const BOX_HEIGHT = 20;
const NARROWEST_BOX = 1;
const FADED = 0.35;

/* Its kinds add `name`, `size`, and `children` with the widest first. */
class FlameNode {
	/* The key tells it from its siblings. */
	constructor(parent, key) {
		this.parent = parent;
		this.key = String(key);
		this.depth = parent ? parent.depth + 1 : 0;
	}

	/* From the root to this node. */
	get path() {
		const path = [];
		for (let node = this; node; node = node.parent)
			path.push(node);
		return path.reverse();
	}

	get address() {
		return this.path.slice(1).map(node => node.key).join(".");
	}

	/* Undefined if this tree has no such node. */
	find(address) {
		return (address ? address.split(".") : [])
			.reduce((node, key) => node && node.children.find(child => child.key === key), this);
	}
}

/* The owner has zoomTo(node), moveTo(node), describe(node), describeThin(nodes), and lookOf(node),
 * which gives { colour, shade, isFaded, isChosen }. */
class FlameGraph {
	constructor(owner) {
		this.owner = owner;
		this.surface = new ScrollingCanvas(byId("flame"), () => this.draw());
		this.root = this.zoomed = this.cursor = null;
		this.mostRows = 0;
		const { canvas, scroller } = this.surface;
		canvas.addEventListener("pointermove", event => this.describe(event));
		canvas.addEventListener("click", event => this.click(event));
		scroller.addEventListener("keydown", event => this.press(event));
		byId("zoom-out").addEventListener("click", () => owner.zoomTo(this.root));
	}

	show(root, zoomed) {
		/* If it shrank, or grew with a zoom, the page would move under the mouse. */
		if (root !== this.root)
			this.mostRows = Math.max(this.mostRows, this.layOut(root).length);
		this.surface.scroller.style.height = this.mostRows * BOX_HEIGHT + "px";
		const hasMoved = zoomed !== this.zoomed;
		Object.assign(this, { root, zoomed, rows: this.layOut(zoomed) });
		this.cursor = hasMoved ? zoomed : this.cursor;
		this.draw();
		if (hasMoved)
			this.reveal(zoomed);
		byId("zoom-out").disabled = zoomed === root;
	}

	reveal({ depth }) {
		this.surface.reveal(depth * BOX_HEIGHT, (depth + 1) * BOX_HEIGHT);
	}

	/* Those that are too thin to draw share one box. */
	static addChildren(row, parent, scale) {
		const { children } = parent.node;
		let x = parent.x;
		for (const [i, node] of children.entries()) {
			if (node.size * scale < NARROWEST_BOX) {
				const thin = children.slice(i);
				const width = scale * thin.reduce((sum, { size }) => sum + size, 0);
				if (width >= NARROWEST_BOX)
					row.push({ thin, x, width });
				return;
			}
			row.push({ node, x, width: node.size * scale });
			x += node.size * scale;
		}
	}

	layOut(zoomed) {
		const { width } = this.surface;
		const rows = zoomed.path.map(node => [{ node, x: 0, width }]);
		for (;;) {
			const row = [];
			for (const parent of rows[rows.length - 1].filter(box => box.node))
				FlameGraph.addChildren(row, parent, width / zoomed.size);
			if (!row.length)
				return rows;
			rows.push(row);
		}
	}

	draw() {
		const { top, scroller } = this.surface;
		const context = this.surface.begin(
			Math.max(this.rows.length * BOX_HEIGHT, top + scroller.clientHeight));
		const colour = colours();
		context.font = "11.5px " + colour("mono");
		const end = Math.min(this.rows.length, (top + this.surface.height) / BOX_HEIGHT);
		for (let depth = Math.floor(top / BOX_HEIGHT); depth < end; depth++)
			for (const box of this.rows[depth])
				this.drawBox(context, colour, box, depth * BOX_HEIGHT - top);
	}

	/* Only a box fades, and its label stays easy to read. */
	drawBox(context, colour, { node, thin, x, width }, y) {
		const look = node ? this.owner.lookOf(node) : { colour: "plain" };
		const inner = width > 3 ? width - 1 : width;
		const isFaded = look.isFaded ?? (node && node.depth < this.zoomed.depth);
		context.globalAlpha = isFaded ? FADED : look.shade || 1;
		context.fillStyle = colour(look.colour);
		context.fillRect(x, y, inner, BOX_HEIGHT - 1);
		context.globalAlpha = 1;
		context.fillStyle = colour("text");
		if (width > 25) {
			const name = node ? node.name : `${thin.length.toLocaleString("en")} too thin to draw`;
			context.fillText(fitText(context, name, width - 9), x + 5, y + BOX_HEIGHT / 2);
		}
		if (look.isChosen || (node === this.cursor && node.parent)) {
			context.strokeStyle = colour(node === this.cursor ? "text" : "accent");
			context.strokeRect(x + 0.5, y + 0.5, inner - 1, BOX_HEIGHT - 2);
		}
	}

	boxAt({ offsetX, offsetY }) {
		const row = this.rows[Math.floor((offsetY + this.surface.top) / BOX_HEIGHT)] || [];
		return row.find(({ x, width }) => x <= offsetX && offsetX < x + width) || {};
	}

	describe(event) {
		const { node, thin } = this.boxAt(event);
		if (node || thin)
			showTooltip(event, node ? this.owner.describe(node) : this.owner.describeThin(thin));
		else
			hideTooltip();
	}

	click(event) {
		const { node } = this.boxAt(event);
		if (node)
			this.owner.zoomTo(node);
	}

	moveTo(node) {
		this.cursor = node;
		this.owner.moveTo(node);
		this.reveal(node);
	}

	press(event) {
		const { depth, parent } = this.cursor;
		const nodesOf = row => (this.rows[row] || []).map(box => box.node).filter(Boolean);
		const row = nodesOf(depth);
		const targets = {
			ArrowUp: parent,
			ArrowDown: nodesOf(depth + 1).find(node => node.parent === this.cursor),
			ArrowLeft: row[row.indexOf(this.cursor) - 1],
			ArrowRight: row[row.indexOf(this.cursor) + 1],
		};
		if (event.key === "Enter")
			this.owner.zoomTo(this.cursor);
		else if (event.key in targets && !event.altKey)
			this.moveTo(targets[event.key] || this.cursor);
		else
			return;
		event.preventDefault();
	}
}
