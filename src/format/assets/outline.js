/* Picks the call sites worth reading for a part of the run. For the whole run the page has the
 * text report's rows; this is a shorter form of its rules, for a list that can scroll. */
/* global tally */
/* exported outlineOf */
"use strict";

const SMALLEST_SHARE = 0.01;
const MOST_CANDIDATES = 256;
const SAME_SAMPLES = 0.98;
const NESTED = 0.9;

/* The user's own sites in a stack, or failing those a library's, each once and the root's first. */
function ownSites(stack) {
	if (!stack.own) {
		const best = stack.sites.reduce((tier, site) => Math.min(tier, site.tier), Infinity);
		stack.own = new Set(stack.sites.filter(site => site.tier === best).reverse());
	}
	return stack.own;
}

/* The largest own sites. `callers` has the samples in which each other row is nearer the root. */
function findCandidates(selection) {
	const own = tally(selection, (site, _, stack) => ownSites(stack).has(site) ? site : null);
	const rows = own.filter(row => row.samples >= SMALLEST_SHARE * selection.samples)
		.slice(0, MOST_CANDIDATES)
		.map(({ key, samples }, id) =>
			({ id, key, samples, callers: new Float64Array(MOST_CANDIDATES) }));
	const rowOf = new Map(rows.map(row => [row.key, row]));
	for (const [stack, samples] of selection.stacks) {
		const path = Array.from(ownSites(stack), site => rowOf.get(site)).filter(Boolean);
		path.forEach((row, depth) => {
			for (let outer = 0; outer < depth; outer++)
				row.callers[path[outer].id] += samples;
		});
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

/* What more than half of a site's samples wait for, or else where they end. */
function remarkOn(selection, { key: site, samples }) {
	const votes = new Map();
	for (const { sample: { stack, wait }, count } of selection.rows) {
		if (!ownSites(stack).has(site))
			continue;
		const leaf = stack.sites[0].fn;
		const saysMore = leaf !== site.fn && leaf.name !== site.callee;
		const remark = wait || (saysMore ? "mostly " + leaf.name : null);
		votes.set(remark, (votes.get(remark) || 0) + count);
		if (votes.get(remark) > samples / 2)
			return remark;
	}
	return null;
}

/* Rows of { key, samples, indent, remark }, each under the smallest that calls nearly all of it. */
function outlineOf(selection) {
	const rows = withoutTwins(findCandidates(selection));
	rows.forEach((row, index) => {
		row.parent = rows.slice(0, index).reverse()
			.find(outer => row.callers[outer.id] >= NESTED * row.samples);
	});
	const inAnySample = new Map(tally(selection, site => site).map(row => [row.key, row.samples]));
	const under = (parent, indent) => rows.filter(row => row.parent === parent).flatMap(row => {
		const children = under(row, indent + 1);
		const remark = children.length ? null : remarkOn(selection, row);
		return [{ key: row.key, samples: inAnySample.get(row.key), indent, remark }, ...children];
	});
	return under(undefined, 0);
}
