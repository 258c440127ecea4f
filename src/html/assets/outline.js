/* Picks the call sites worth reading for a part of the run. For the whole run the page has the
 * text report's rows; this is a shorter form of its rules, for a list that can scroll. */
/* global run, tally */
/* exported outlineOf, addRemarks */
"use strict";

const SMALLEST_SHARE = 0.01;
const MOST_CANDIDATES = 256;
const SAME_SAMPLES = 0.98;
const NESTED = 0.9;

/* The largest own sites, or in a stack that has none, a library's. `callers` has the samples in
 * which each other row is nearer the root. */
function findCandidates(selection) {
	const own = tally(selection, frame => frame.isOwn ? frame.site : null);
	/* A library's site, such as _start's, may mostly be in stacks that have own code too. */
	const all = tally(selection, frame => frame.site);
	const totals = new Map(all.map(row => [row.key, row.samples]));
	const rows = own.filter(({ key, samples }) =>
		samples >= SMALLEST_SHARE * selection.samples && samples > totals.get(key) / 2)
		.slice(0, MOST_CANDIDATES)
		.map(({ key, samples }, id) => ({
			id, key, samples, total: totals.get(key), callers: new Float64Array(MOST_CANDIDATES),
		}));
	const rowOf = new Array(run.sites.length).fill(null);
	for (const row of rows)
		rowOf[row.key.id] = row;
	for (const [{ frames }, samples] of selection.stacks) {
		const path = [];
		for (let i = frames.length - 1; i >= 0; i--) {
			const row = rowOf[frames[i].site.id];
			if (!row || !frames[i].isOwn || path.includes(row.id))
				continue;
			for (const outer of path)
				row.callers[outer] += samples;
			path.push(row.id);
		}
	}
	return rows;
}

/* Sites in the same samples make one row, named after the deepest. */
function withoutTwins(rows) {
	const kept = [];
	for (const row of rows.slice().reverse()) {
		const twin = kept.findIndex(other =>
			row.callers[other.id] + other.callers[row.id] >= SAME_SAMPLES * row.samples);
		if (twin < 0)
			kept.push(row);
		else if (row.callers[kept[twin].id] > kept[twin].callers[row.id])
			kept[twin] = row;
	}
	return kept.sort((a, b) => a.id - b.id);
}

function remarkOn(site, { stack: { own, work }, wait }) {
	if (wait)
		return wait.label;
	const name = work || (site === own.site ? null : own.site.callee || own.fn.name);
	return name && name !== site.callee && name !== site.fn.name ? "mostly " + name : null;
}

/* Gives each of these rows a remark: what most of its samples wait for, or else where they end. */
function addRemarks(selection, rows) {
	const votesOf = new Array(run.sites.length).fill(null);
	for (const row of rows)
		votesOf[row.key.id] = new Map();
	for (const { sample, count } of selection.rows) {
		const frames = sample.stack.frames.filter(frame => votesOf[frame.site.id]);
		for (const site of new Set(frames.map(frame => frame.site))) {
			const remark = remarkOn(site, sample);
			votesOf[site.id].set(remark, (votesOf[site.id].get(remark) || 0) + count);
		}
	}
	for (const row of rows)
		for (const [remark, votes] of votesOf[row.key.id])
			if (votes > row.samples / 2)
				row.remark = remark;
}

/* Rows like those of a scope's outline, each under the smallest that calls nearly all of it. */
function outlineOf(selection) {
	const rows = withoutTwins(findCandidates(selection));
	rows.forEach((row, index) => {
		row.parent = rows.slice(0, index).reverse()
			.find(outer => row.callers[outer.id] >= NESTED * row.samples);
		row.indent = row.parent ? row.parent.indent + 1 : 0;
	});
	const childrenOf = parent => rows.filter(row => row.parent === parent);
	for (const row of rows)
		Object.assign(row, { samples: row.total, hasChildren: childrenOf(row).length > 0 });
	addRemarks(selection, rows.filter(row => !row.hasChildren));
	const inOrder = parent => childrenOf(parent).flatMap(row => [row, ...inOrder(row)]);
	return inOrder(undefined);
}
