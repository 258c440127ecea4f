/* The run that html_data.c wrote, and the times of its shots. */
/* global byId */
/* exported run, populations, openPopulation, STATES, countWhile, timeOfShot, shotAtTime,
   typicalGap */
"use strict";

/* In the order of export.h's Activity. */
const STATES = [
	{ colour: "running", label: "running" },
	{ colour: "lock", label: "lock" },
	{ colour: "file", label: "file" },
	{ colour: "peer", label: "socket or pipe" },
	{ colour: "other", label: "other wait" },
	{ colour: "stopped", label: "stopped" },
	{ colour: "idle", label: "idle" },
];

/* The threads, the tasks or both; `run` is the one that is shown. */
const populations = JSON.parse(byId("run").textContent);
let run = null;

/* These replace ids by the rows that they stand for. */

function linkCode() {
	for (const table of [run.sites, run.lines, run.functions, run.modules])
		table.forEach((row, id) => row.id = id);
	run.hasScripts = run.functions.some(fn => fn.origin === "script");
	for (const line of run.lines)
		line.fn = run.functions[line.fn];
	for (const site of run.sites) {
		site.line = run.lines[site.line];
		site.fn = site.line.fn;
	}
	for (const row of run.scopes.flatMap(scope => scope.outline))
		row.key = run.sites[row.key];
	run.frames = run.frames.map(([siteId, module, callee, isSelf, isOwn, isCaller]) => {
		const site = run.sites[siteId];
		return {
			site, line: site.line, fn: site.fn, isSelf, isOwn, isCaller,
			module: run.modules[module] || null,
			callee: run.functions[callee] || null,
		};
	});
	run.stacks = run.stacks.map(row => {
		if (!row)
			return null;
		const [complete, stackless, work, frames] = row;
		for (let i = 0; i < frames.length; i++)
			frames[i] = run.frames[frames[i]];
		return { complete, stackless, work, frames, own: frames.find(frame => frame.isOwn) };
	});
}

/* A thread, a process, a command and a value each have their samples, in order of shot, and are
 * what the page can be narrowed to. */
function addGroup(group, kind) {
	Object.assign(group, { kind, id: run.groups.length, samples: [] });
	run.groups.push(group);
	return group;
}

function linkGroups() {
	run.groups = [];
	const commands = new Map();
	for (const process of run.processes) {
		const title = process.command;
		if (!commands.has(title))
			commands.set(title, addGroup({ title }, "command"));
		Object.assign(addGroup(process, "process"), { command: commands.get(title), threads: 0 });
	}
	for (const thread of run.threads) {
		const process = run.processes[thread.process];
		Object.assign(addGroup(thread, "thread"), { process, command: process.command });
		process.threads++;
	}
	for (const thread of run.threads)
		if (thread.isMain && thread.process.threads > 1)
			thread.title = thread.title.replace(/\)$/, ", main)");
	for (const split of run.splits)
		for (const value of split.values)
			addGroup(value, "value").split = split;
	run.commands = Array.from(commands.values());
}

function linkSample([shot, count, width, threadId, stack, state, idle, scopes, wait, ...ids]) {
	const thread = run.threads[threadId];
	const sample = {
		shot, count, width, thread, state, idle, scopes,
		stack: run.stacks[stack],
		wait: run.waits[wait] || null,
		values: ids.map((id, split) => run.splits[split].values[id]).filter(Boolean),
		followed: null,
	};
	for (const group of [thread, thread.process, thread.command, ...sample.values])
		group.samples.push(sample);
	return sample;
}

function linkSamples() {
	const samples = run.samples.map(row => row && linkSample(row));
	run.samples = samples.filter(Boolean);
	run.commands = run.commands.filter(command => command.samples.length);
	for (const stall of run.stalls)
		stall.thread = run.threads[stall.thread];
	for (const step of run.steps) {
		step.path = [...step.before === null ? [] : run.steps[step.before].path, step];
		step.thread = run.threads[step.thread] || null;
		step.fn = run.functions[step.fn] || null;
	}
	for (const [row, shot, count, step] of run.followedWaits) {
		samples[row].followed = samples[row].followed || [];
		samples[row].followed.push({ shot, count, step: run.steps[step] });
	}
}

function openPopulation(name) {
	run = populations.find(population => population.of === name) || populations[0];
	if (!run.groups) {
		run.timedShots = run.timedShots.map(([shot, time]) => ({ shot, time }));
		linkCode();
		linkGroups();
		linkSamples();
	}
	return run;
}

/* How many items pass a test that those at the start of the list pass and the rest fail. */
function countWhile(items, test) {
	let low = 0;
	let high = items.length;
	while (low < high) {
		const middle = (low + high) >> 1;
		if (test(items[middle]))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

function interpolate(from, value, to) {
	const { timedShots } = run;
	const next = countWhile(timedShots, timed => timed[from] < value);
	if (next === 0 || next === timedShots.length)
		return timedShots[Math.max(0, next - 1)][to];
	const [a, b] = [timedShots[next - 1], timedShots[next]];
	return a[to] + (b[to] - a[to]) * (value - a[from]) / (b[from] - a[from]);
}

function timeOfShot(shot) {
	return interpolate("shot", shot, "time");
}

/* With a fraction, which says how far it is to the next shot. */
function shotAtTime(time) {
	return interpolate("time", time, "shot");
}

/* The median time from one shot to the next. */
function typicalGap() {
	const { timedShots } = run;
	const gaps = timedShots.slice(1).map(({ shot, time }, i) =>
		(time - timedShots[i].time) / (shot - timedShots[i].shot));
	return gaps.sort((a, b) => a - b)[gaps.length >> 1] || 0;
}
