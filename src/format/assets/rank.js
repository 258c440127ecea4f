/* Counts the samples that contain each site, line, function, module, thread or process. */
/* exported wilsonInterval, tally, rank, callersAndCallees */
"use strict";

function wilsonInterval(fraction, shots) {
	const spread = 1.959964 ** 2 / shots;
	const centre = (fraction + spread / 2) / (1 + spread);
	const half = Math.sqrt(spread * (fraction * (1 - fraction) + spread / 4)) / (1 + spread);
	return { low: Math.max(0, centre - half), high: Math.min(1, centre + half) };
}

function mostSamplesFirst(rows) {
	return Array.from(rows.values()).sort((a, b) => b.samples - a.samples);
}

/* Rows of { key, samples, self }. `keyAt(site, index, stack)` may give null for none. A sample
 * counts once in a row, however deep the recursion. */
function tally(selection, keyAt) {
	const rows = new Map();
	for (const [stack, samples] of selection.stacks) {
		for (let index = 0; index < stack.sites.length; index++) {
			const site = stack.sites[index];
			const key = keyAt(site, index, stack);
			if (key === null)
				continue;
			let row = rows.get(key);
			if (!row) {
				row = { key, samples: 0, self: 0, counted: null, countedSelf: null };
				rows.set(key, row);
			}
			if (row.counted !== stack)
				row.samples += samples;
			row.counted = stack;
			if (site.callee === null && row.countedSelf !== stack) {
				row.self += samples;
				row.countedSelf = stack;
			}
		}
	}
	return mostSamplesFirst(rows);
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

function callersAndCallees(selection, fn) {
	const neighbours = step => tally(selection, (site, index, { sites }) =>
		site.fn === fn && sites[index + step] ? sites[index + step].fn : null);
	return { callers: neighbours(1), callees: neighbours(-1) };
}
