/* Adds up what those were doing whom the rows waited for. */
/* exported chainsOf */
"use strict";

/* The least that a link has of the one above it, and of all samples. */
const NOTABLE_PART = 0.05;
const NOTABLE_SHARE = 0.01;

/* The steps that read alike but for their threads. */
class Link {
	constructor() {
		this.samples = 0;
		this.steps = new Map();
		this.children = new Map();
	}

	add(step, samples) {
		if (!this.children.has(step.textOfSeveral))
			this.children.set(step.textOfSeveral, new Link());
		const link = this.children.get(step.textOfSeveral);
		link.samples += samples;
		link.steps.set(step, (link.steps.get(step) || 0) + samples);
		return link;
	}

	/* What all of its steps have, or null. */
	common(valueOf) {
		const values = new Set(Array.from(this.steps.keys(), valueOf));
		return values.size === 1 ? Array.from(values)[0] : null;
	}

	/* What more than half of its samples have, or null. */
	mostly(valueOf) {
		const votes = new Map();
		for (const [step, samples] of this.steps) {
			const value = valueOf(step);
			votes.set(value, (votes.get(value) || 0) + samples);
			if (votes.get(value) > this.samples / 2)
				return value;
		}
		return null;
	}

	get line() {
		const ofThread = valueOf => this.common(({ thread }) => thread && valueOf(thread));
		return {
			samples: this.samples,
			text: this.common(step => step.text) || this.common(step => step.textOfSeveral),
			remark: this.mostly(step => step.remark),
			fn: this.mostly(step => step.fn),
			isIdle: this.mostly(step => step.isIdle),
			party: ofThread(thread => thread) || ofThread(thread => thread.process) ||
				ofThread(thread => thread.command),
		};
	}

	lines(least, depth) {
		return Array.from(this.children.values())
			.filter(link => link.samples >= Math.max(least, NOTABLE_PART * this.samples))
			.sort((a, b) => b.samples - a.samples)
			.flatMap(link => [{ ...link.line, depth }, ...link.lines(least, depth + 1)]);
	}
}

/* A map from rows of call sites to their lines. Rows can overlap, and a wait is followed only under
 * the first that holds it. */
function chainsOf(selection, rows) {
	const roots = new Map(rows.map((row, order) =>
		[row.key, { row, order, link: Object.assign(new Link(), { samples: row.samples }) }]));
	for (const { sample: { followed, stack } } of selection.rows) {
		const [root] = (followed ? stack.frames : []).map(frame => roots.get(frame.site))
			.filter(Boolean).sort((a, b) => a.order - b.order);
		for (const wait of root ? followed : []) {
			const shots = selection.shotsOf(wait);
			if (shots)
				wait.step.path.reduce((link, step) => link.add(step, shots), root.link);
		}
	}
	return new Map(Array.from(roots.values(),
		({ row, link }) => [row, link.lines(NOTABLE_SHARE * selection.samples, 0)]));
}
