/* The tree of calls behind the flame graph. A node finds its children only when they are first
 * drawn, so that a large run costs no more than what is wide enough to see. */
/* exported CallNode */
"use strict";

const EVERYTHING = { name: "all", origin: "plain" };
const INCOMPLETE = { name: "[incomplete]", origin: "plain" };

/* Keeps one frame of the runtime: that by which the stack last entered it. */
function withoutRuntime({ sites, complete }) {
	const isKept = site => site.fn.origin !== "runtime";
	const innermost = sites.findIndex(isKept);
	return {
		sites: sites.filter((site, i) => innermost < 0 || i === innermost - 1 || isKept(site)),
		complete,
	};
}

class CallNode {
	constructor(parent, fn) {
		this.parent = parent;
		this.fn = fn;
		this.depth = parent ? parent.depth + 1 : 0;
		this.inverted = parent && parent.inverted;
		this.samples = 0;
		this.stacks = [];
		this.foundChildren = null;
	}

	/* An inverted tree starts from where each stack ended, and grows towards its callers. */
	static root({ selection, inverted, runtime }) {
		const root = new CallNode(null, EVERYTHING);
		root.inverted = inverted;
		root.samples = selection.samples;
		root.stacks = runtime ? Array.from(selection.stacks) :
			Array.from(selection.stacks, ([stack, samples]) => [withoutRuntime(stack), samples]);
		return root;
	}

	/* The function that follows this node in one of its stacks, or null. */
	nextIn({ sites, complete }) {
		const length = sites.length + (complete ? 0 : 1);
		if (this.depth >= length)
			return null;
		const site = sites[this.inverted ? this.depth : length - 1 - this.depth];
		return site ? site.fn : INCOMPLETE;
	}

	/* The widest first. */
	get children() {
		if (this.foundChildren)
			return this.foundChildren;
		const children = new Map();
		for (const entry of this.stacks) {
			const fn = this.nextIn(entry[0]);
			if (!fn)
				continue;
			let child = children.get(fn);
			if (!child)
				children.set(fn, child = new CallNode(this, fn));
			child.stacks.push(entry);
			child.samples += entry[1];
		}
		this.stacks = null;
		this.foundChildren = Array.from(children.values());
		return this.foundChildren.sort((a, b) => b.samples - a.samples);
	}

	/* From the root to this node. */
	get path() {
		const path = [];
		for (let node = this; node; node = node.parent)
			path.push(node);
		return path.reverse();
	}

	/* The node of another tree that has this one's path, or as much of it as there is. */
	findIn(root) {
		let found = root;
		for (const { fn } of this.path.slice(1)) {
			const child = found.children.find(node => node.fn === fn);
			if (!child)
				break;
			found = child;
		}
		return found;
	}
}
