/* Picks the ranking's tables of { kind, title, rows }. The one that was asked for comes last. */
/* global addRemarks, chainsOf, outlineOf, rangeOf, rank, run, tallyGroups, ROW_KINDS */
/* exported findTables, isAsReported */
"use strict";

const COMMANDS_SHOWN = 5;
const VALUES_SHOWN = 8;
const FOUND_WITH_REMARKS = 50;

/* Whether the samples are those of a text report, whose rows and findings then apply. */
function isAsReported({ range, only }) {
	return !range && !only;
}

function withChains(selection, rows) {
	const chains = chainsOf(selection, rows.filter(row => !row.hasChildren));
	return rows.map(row => ({ ...row, chain: chains.get(row) }));
}

function findMatchingRows({ selection, by, found }) {
	const { fn } = ROW_KINDS[by];
	const isBest = row => Boolean(fn) && fn(row.key) === found.best;
	const rows = rank(selection, by)
		.filter(({ key }) => found.keys.has(key) ||
			(key.kind && found.search.isIn(key.title, key.line)))
		.sort((a, b) => isBest(b) - isBest(a));
	if (by !== "site")
		return rows;
	addRemarks(selection, rows.slice(0, FOUND_WITH_REMARKS));
	return withChains(selection, rows);
}

/* A runtime's frames would otherwise lead, with _start at 100%. A script's own time already holds
 * its interpreter's. */
function withoutScaffolding(rows, functionOf) {
	return rows.filter(({ key, self }) => {
		const { origin, isInterpreter } = functionOf(key);
		return origin !== "runtime" || (self && !(isInterpreter && run.hasScripts));
	});
}

function findRows(state) {
	const { selection, by, all, found } = state;
	if (found)
		return findMatchingRows(state);
	if (all || !ROW_KINDS[by].fn)
		return rank(selection, by);
	if (by !== "site")
		return withoutScaffolding(rank(selection, by), ROW_KINDS[by].fn);
	return withChains(selection,
		isAsReported(state) ? selection.scope.outline : outlineOf(selection));
}

/* A sample whose value is unknown could belong to any row. */
function tableOfSplit({ selection, all, found }, split) {
	const rows = tallyGroups(selection,
		({ values }) => values.find(value => value.split === split));
	const unknown = rows.reduce((sum, row) => sum + (row.key.isUnknown ? row.samples : 0), 0);
	for (const row of rows)
		row.interval = {
			low: rangeOf(selection, row.samples, true).low,
			high: rangeOf(selection, row.samples + (row.key.isUnknown ? 0 : unknown), true).high,
		};
	return {
		kind: "value",
		title: split.title,
		rows: found ? rows.filter(row => found.search.isIn(row.key.title)) : rows,
		most: all ? undefined : VALUES_SHOWN,
	};
}

function tableOfCommands({ selection, by, found, all }) {
	const isWanted = ROW_KINDS[by].fn && !found && run.commands.length > 1;
	const rows = isWanted ? rank(selection, "command") : [];
	return {
		kind: "command",
		title: "command",
		rows: rows.length > 1 ? rows : [],
		most: all ? undefined : COMMANDS_SHOWN,
	};
}

function findTables(state) {
	const { by } = state;
	const leading = [
		...run.splits.filter(split => !split.lack).map(split => tableOfSplit(state, split)),
		tableOfCommands(state),
	];
	return [
		...leading.filter(table => table.rows.length),
		{ kind: by, title: ROW_KINDS[by].title || by, rows: findRows(state) },
	];
}
