/* The tree of calls behind the flame graph. A node finds its children only when they are first
 * drawn, so that a large run costs no more than what is wide enough to see. */
/* global FlameNode */
/* exported CallNode */
"use strict";

const EVERYTHING = { id: "", name: "all", origin: "plain" };
const INCOMPLETE = { id: "i", name: "[incomplete]", origin: "plain" };

/* Keeps one frame of the runtime: that by which the stack last entered it. */
function withoutRuntime({ frames, complete }) {
	const isKept = frame => frame.fn.origin !== "runtime";
	const innermost = frames.findIndex(isKept);
	return {
		frames: frames.filter((frame, i) => innermost < 0 || i === innermost - 1 || isKept(frame)),
		complete,
	};
}

/* A map from each command to one from its stacks to their samples. */
function stacksByCommand(selection) {
	const commands = new Map();
	for (const { sample: { stack, thread }, count } of selection.rows) {
		const stacks = commands.get(thread.command) || new Map();
		commands.set(thread.command, stacks.set(stack, (stacks.get(stack) || 0) + count));
	}
	return commands;
}

class CallNode extends FlameNode {
	/* `passed` is the number of frames from the root to here. */
	constructor(parent, fn, passed) {
		super(parent, fn.id);
		Object.assign(this, { fn, name: fn.name, passed, size: 0, stacks: [] });
		this.foundChildren = null;
		this.inverted = parent && parent.inverted;
	}

	/* An inverted tree starts from where each stack ended, and grows towards its callers. */
	static root({ selection, inverted, runtime, commands }) {
		const root = new CallNode(null, EVERYTHING, 0);
		root.inverted = inverted;
		if (!commands)
			return root.addAll(selection.stacks, runtime);
		root.size = selection.samples;
		root.foundChildren = Array.from(stacksByCommand(selection), ([{ id, title }, stacks]) =>
			new CallNode(root, { id: "c" + id, name: title, origin: "plain" }, 0)
				.addAll(stacks, runtime)).sort((a, b) => b.size - a.size);
		return root;
	}

	add(entry) {
		this.stacks.push(entry);
		this.size += entry[1];
	}

	addAll(stacks, runtime) {
		for (const entry of stacks)
			this.add(runtime ? entry : [withoutRuntime(entry[0]), entry[1]]);
		return this;
	}

	/* The function that follows this node in one of its stacks, or null. */
	nextIn({ frames, complete }) {
		const length = frames.length + (complete ? 0 : 1);
		if (this.passed >= length)
			return null;
		const frame = frames[this.inverted ? this.passed : length - 1 - this.passed];
		return frame ? frame.fn : INCOMPLETE;
	}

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
				children.set(fn, child = new CallNode(this, fn, this.passed + 1));
			child.add(entry);
		}
		this.stacks = null;
		this.foundChildren = Array.from(children.values());
		return this.foundChildren.sort((a, b) => b.size - a.size);
	}
}
