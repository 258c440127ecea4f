/* Counts the samples that contain each site, line, function or module, or belong to each group. */
/* global run */
/* exported isMiss, rangeOf, tally, tallyGroups, rank, breakDown */
"use strict";

function wilsonInterval(fraction, shots) {
	const spread = 1.959964 ** 2 / shots;
	const centre = (fraction + spread / 2) / (1 + spread);
	const half = Math.sqrt(spread * (fraction * (1 - fraction) + spread / 4)) / (1 + spread);
	return { low: Math.max(0, centre - half), high: Math.min(1, centre + half) };
}

/* As range_of in range.c. */
function rangeOf(selection, samples, isOfCode) {
	const draws = selection.shots * selection.scope.drawsPerShot;
	const most = Math.min(samples + (isOfCode ? selection.stackless : 0), selection.samples);
	const added = run.unseenRunning * (selection.end - selection.first) / selection.samples;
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
	return rows.sort((a, b) => isMiss(a.key) - isMiss(b.key) || b.samples - a.samples);
}

/* Rows of { key, samples, self }. A stack counts once in a row, however deep the recursion. */
class Tally {
	constructor() {
		this.byId = new Array(run.frames.length).fill(null);
	}

	add(key, frame, stack, samples) {
		if (!this.byId[key.id])
			this.byId[key.id] = { key, samples: 0, self: 0, counted: null, countedSelf: null };
		const row = this.byId[key.id];
		if (row.counted !== stack)
			row.samples += samples;
		row.counted = stack;
		if (frame.isSelf && row.countedSelf !== stack) {
			row.self += samples;
			row.countedSelf = stack;
		}
	}

	get rows() {
		return mostSamplesFirst(this.byId.filter(Boolean));
	}
}

/* `keyOf(frame)` may give null for none. */
function tally(selection, keyOf) {
	const counts = new Tally();
	for (const [stack, samples] of selection.stacks)
		for (const frame of stack.frames) {
			const key = keyOf(frame);
			if (key !== null)
				counts.add(key, frame, stack, samples);
		}
	return counts.rows;
}

/* Rows of { key, samples }. `keyOf(sample)` may give undefined for none. */
function tallyGroups(selection, keyOf) {
	const rows = new Map();
	for (const { sample, count } of selection.rows) {
		const key = keyOf(sample);
		if (key && !rows.has(key))
			rows.set(key, { key, samples: 0 });
		if (key)
			rows.get(key).samples += count;
	}
	return mostSamplesFirst(Array.from(rows.values()));
}

/* Each row also has its processes, the busiest first. */
function rankCommands(selection) {
	const rows = new Map();
	for (const { key: process, samples } of rank(selection, "process")) {
		const key = process.command;
		const row = rows.get(key) || { key, samples: 0, processes: [] };
		row.samples += samples;
		row.processes.push(process);
		rows.set(key, row);
	}
	return mostSamplesFirst(Array.from(rows.values()));
}

const RANKERS = {
	site: selection => tally(selection, frame => frame.site),
	line: selection => tally(selection, frame => frame.line),
	function: selection => tally(selection, frame => frame.fn),
	module: selection => tally(selection, frame => frame.module),
	thread: selection => tallyGroups(selection, sample => sample.thread),
	process: selection => tallyGroups(selection, sample => sample.thread.process),
	command: rankCommands,
};

function rank(selection, by) {
	return RANKERS[by](selection);
}

/* A function's own row, if it has samples, and those of its lines, callers and callees. */
function breakDown(selection, fn) {
	const [itself, lines, callers, callees] = Array.from({ length: 4 }, () => new Tally());
	for (const [stack, samples] of selection.stacks)
		for (const frame of stack.frames) {
			if (frame.callee === fn && frame.isCaller)
				callers.add(frame.fn, frame, stack, samples);
			if (frame.fn !== fn)
				continue;
			itself.add(fn, frame, stack, samples);
			lines.add(frame.line, frame, stack, samples);
			if (frame.callee)
				callees.add(frame.callee, frame, stack, samples);
		}
	return { row: itself.rows[0], lines: lines.rows, callers: callers.rows, callees: callees.rows };
}
