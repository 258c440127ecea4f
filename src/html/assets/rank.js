/* Counts the samples that contain each site, line, function, module, thread or process. */
/* global run */
/* exported isMiss, rangeOf, tally, rank, breakDown */
"use strict";

function wilsonInterval(fraction, shots) {
	const spread = 1.959964 ** 2 / shots;
	const centre = (fraction + spread / 2) / (1 + spread);
	const half = Math.sqrt(spread * (fraction * (1 - fraction) + spread / 4)) / (1 + spread);
	return { low: Math.max(0, centre - half), high: Math.min(1, centre + half) };
}

/* As range_of in range.c. */
function rangeOf(selection, samples, isOfCode) {
	const draws = selection.shots * run.drawsPerShot;
	const most = Math.min(samples + (isOfCode ? selection.stackless : 0), selection.samples);
	const added = selection.unseenRunning / selection.samples;
	const mistaken = Math.min(added, selection.waiting / selection.samples);
	const whole = 1 + added - mistaken;
	const lowest = wilsonInterval(samples / selection.samples, draws).low;
	const highest = wilsonInterval(most / selection.samples, draws).high;
	const low = Math.max(lowest - mistaken, 0) / whole;
	const high = Math.min((highest + added) / whole, 1);
	return { low: low * (1 - run.unseenShare), high: high + run.unseenShare * (1 - high) };
}

function isMiss(key) {
	return Boolean((key.fn || key).isMiss);
}

function mostSamplesFirst(rows) {
	return Array.from(rows.values())
		.sort((a, b) => isMiss(a.key) - isMiss(b.key) || b.samples - a.samples);
}

/* Rows of { key, samples, self }. A stack counts once in a row, however deep the recursion. */
class Tally {
	constructor() {
		this.byId = new Array(run.sites.length + run.modules.length).fill(null);
	}

	add(key, site, stack, samples) {
		if (!this.byId[key.id])
			this.byId[key.id] = { key, samples: 0, self: 0, counted: null, countedSelf: null };
		const row = this.byId[key.id];
		if (row.counted !== stack)
			row.samples += samples;
		row.counted = stack;
		if (site.callee === null && row.countedSelf !== stack) {
			row.self += samples;
			row.countedSelf = stack;
		}
	}

	get rows() {
		return mostSamplesFirst(this.byId.filter(Boolean));
	}
}

/* `keyOf(site, stack)` may give null for none. */
function tally(selection, keyOf) {
	const counts = new Tally();
	for (const [stack, samples] of selection.stacks)
		for (const site of stack.sites) {
			const key = keyOf(site, stack);
			if (key !== null)
				counts.add(key, site, stack, samples);
		}
	return counts.rows;
}

function tallyThreads(selection, keyOf) {
	const rows = new Map();
	for (const { sample, count } of selection.rows) {
		const key = keyOf(sample.thread);
		if (!rows.has(key))
			rows.set(key, { key, samples: 0 });
		rows.get(key).samples += count;
	}
	return mostSamplesFirst(rows);
}

const RANKERS = {
	site: selection => tally(selection, site => site),
	line: selection => tally(selection, site => site.line),
	function: selection => tally(selection, site => site.fn),
	module: selection => tally(selection, site => site.module),
	thread: selection => tallyThreads(selection, thread => thread),
	process: selection => tallyThreads(selection, thread => thread.process),
};

function rank(selection, by) {
	return RANKERS[by](selection);
}

/* A function's own row, if it has samples, and those of its lines, callers and callees. */
function breakDown(selection, fn) {
	const [itself, lines, callers, callees] = Array.from({ length: 4 }, () => new Tally());
	for (const [stack, samples] of selection.stacks) {
		const { sites } = stack;
		for (let i = 0; i < sites.length; i++) {
			const site = sites[i];
			if (site.fn !== fn)
				continue;
			itself.add(fn, site, stack, samples);
			lines.add(site.line, site, stack, samples);
			if (i > 0)
				callees.add(sites[i - 1].fn, site, stack, samples);
			if (i + 1 < sites.length)
				callers.add(sites[i + 1].fn, site, stack, samples);
		}
	}
	return { row: itself.rows[0], lines: lines.rows, callers: callers.rows, callees: callees.rows };
}
