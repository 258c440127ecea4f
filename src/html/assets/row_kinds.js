/* What a row of the ranking shows, for each key. */
/* global counted, element, run */
/* exported ROW_KINDS */
"use strict";

function label(name, place, ...rest) {
	return element("div", "label", element("span", "name", name), " ",
		element("span", "place", place || ""), ...rest);
}

function sourceOf({ source }) {
	return source && source.length > 1 ? element("div", "source", source) : null;
}

function commandLineOf({ line }) {
	return element("div", "detail command-line", line);
}

/* Rows of code have a function. `lines(row)` are the elements that describe one. */
const ROW_KINDS = {
	site: {
		title: "call site",
		fn: site => site.fn,
		lines: ({ key: { fn, line, callee } }) => [
			callee === null ? label(fn.name, line.place) :
				label(fn.name, line.place, element("span", "arrow", " → "), callee),
			sourceOf(line),
		],
	},
	line: {
		hasSelf: true,
		fn: line => line.fn,
		lines: ({ key: line }) => [label(line.fn.name, line.place), sourceOf(line)],
	},
	function: {
		hasSelf: true,
		fn: fn => fn,
		lines: ({ key: fn }) => [label(fn.name, fn.file || fn.module)],
	},
	module: { hasSelf: true, lines: ({ key }) => [label(key.name || "?", key.path)] },
	thread: {
		lines: ({ key: { title, process } }) =>
			[label(title, process.title), run.processes.length > 1 ? commandLineOf(process) : null],
	},
	process: { lines: ({ key }) => [label(key.title), commandLineOf(key)] },
	command: {
		lines: ({ key, processes: [busiest, ...others] }) => [
			label(key.title, others.length ? counted(others.length + 1, "process") : ""),
			element("div", "source", (others.length ? "the busiest: " : "") + busiest.line),
		],
	},
	value: { lines: ({ key }) => [key.isUnknown ? label("", key.title) : label(key.title)] },
};
