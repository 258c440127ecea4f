/* Finds a text in all that the page shows. */
/* global run, tally */
/* exported Search */
"use strict";

class Search {
	constructor(typed) {
		this.text = typed.trim();
		this.wanted = this.text.toLowerCase();
		/* Files are named like their functions, and sources quote them, so a plain word that is in
		 * a name is not looked for there. */
		const names = [
			...run.functions.filter(fn => this.isIn(fn.name)),
			...run.waits.filter(wait => this.isIn(wait.label, wait.name)),
			...run.groups.filter(group => group.kind === "value" && this.isIn(group.title)),
		];
		const places = names.length && !this.wanted.includes(".") ? [] : [
			...run.functions.filter(fn => this.isIn(fn.file)),
			...run.lines.filter(line => this.isIn(line.place)),
			...run.modules.filter(module => this.isIn(module.name, module.path)),
		];
		const rest = names.length || places.length ? [] : [
			...run.functions.filter(fn => this.isIn(fn.fullName)),
			...run.lines.filter(line => this.isIn(line.source)),
			...run.groups.filter(group => this.isIn(group.title, group.line)),
		];
		this.found = new Set([...names, ...places, ...rest]);
		this.frames = new Set(run.frames.filter(({ fn, line, module }) =>
			this.found.has(fn) || this.found.has(line) || this.found.has(module)));
	}

	isIn(...texts) {
		return texts.some(text => text && text.toLowerCase().includes(this.wanted));
	}

	/* The number of samples that have it, and the keys of the rows that show them. A wait, a value
	 * or a thread is shown by the user's own frame. */
	inside(selection) {
		const frames = new Set(this.frames);
		const keys = new Set();
		let samples = 0;
		for (const { sample: { stack, wait, values, thread }, count } of selection.rows) {
			const isOfSample =
				[wait, thread, thread.process, ...values].some(item => this.found.has(item));
			if (!isOfSample && !stack.frames.some(frame => this.frames.has(frame)))
				continue;
			if (isOfSample)
				frames.add(stack.own);
			keys.add(thread).add(thread.process).add(thread.command);
			samples += count;
		}
		for (const { site, line, fn, module } of frames)
			keys.add(site).add(line).add(fn).add(module);
		for (const { site, callee, isCaller } of run.frames)
			if (isCaller && this.found.has(callee))
				keys.add(site);
		const functions = new Set(Array.from(frames, frame => frame.fn));
		return { search: this, samples, keys, functions, best: this.bestOf(selection, functions) };
	}

	/* The function of just that name, or else the largest. */
	bestOf(selection, functions) {
		const found = tally(selection, ({ fn }) => functions.has(fn) ? fn : null)
			.map(row => row.key);
		return found.find(fn => fn.name === this.text) ||
			found.find(fn => fn.name.toLowerCase() === this.wanted) || found[0] || null;
	}
}
