/* The run that html_data.c wrote, the times of its shots, and which of its samples are ranked. */
/* global byId */
/* exported run, STATES, countWhile, timeOfShot, shotAtTime, typicalGap, selectSamples */
"use strict";

/* In the order of html_data.c's LaneState. */
const STATES = [
	{ colour: "running", label: "running" },
	{ colour: "lock", label: "lock" },
	{ colour: "file", label: "file" },
	{ colour: "peer", label: "socket or pipe" },
	{ colour: "other", label: "other wait" },
	{ colour: "stopped", label: "stopped" },
	{ colour: "idle", label: "idle" },
];

/* Replaces ids by the rows that they stand for. */
function loadRun(data) {
	for (const table of [data.sites, data.lines, data.functions, data.modules])
		table.forEach((row, id) => row.id = id);
	for (const site of data.sites) {
		site.fn = data.functions[site.fn];
		site.line = data.lines[site.line];
		site.line.fn = site.fn;
		site.module = data.modules[site.module] || null;
	}
	for (const row of data.outline)
		row.key = data.sites[row.key];
	data.stacks = data.stacks.map(([complete, stackless, sites]) => {
		let tier = Infinity;
		for (let i = 0; i < sites.length; i++) {
			sites[i] = data.sites[sites[i]];
			tier = Math.min(tier, sites[i].tier);
		}
		return { complete, stackless, sites, tier };
	});
	for (const thread of data.threads) {
		thread.process = data.processes[thread.process];
		thread.samples = [];
	}
	data.samples = data.samples.map((row) => {
		const [shot, count, time, thread, stack, state, idle, wait, width] = row;
		const sample = {
			shot, count, time, state, idle, wait, width,
			thread: data.threads[thread],
			stack: data.stacks[stack],
		};
		sample.thread.samples.push(sample);
		return sample;
	});
	return data;
}

const run = loadRun(JSON.parse(byId("run").textContent));

/* A row of samples has the time of its first shot only. The others lie evenly in between. */
function findTimedShots() {
	const timed = [];
	const add = (shot, time) => {
		const last = timed[timed.length - 1];
		if (!last || shot > last.shot)
			timed.push({ shot, time: last ? Math.max(time, last.time) : time });
	};
	if (!run.samples.length || run.samples[0].shot > 0)
		add(0, 0);
	for (const { shot, time } of run.samples)
		add(shot, time);
	add(Math.max(run.shots, 1), run.seconds);
	return timed;
}

const timedShots = findTimedShots();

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
	const next = countWhile(timedShots, timed => timed[from] <= value);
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
	const gaps = timedShots.slice(1).map(({ shot, time }, i) =>
		(time - timedShots[i].time) / (shot - timedShots[i].shot));
	return gaps.sort((a, b) => a - b)[gaps.length >> 1] || 0;
}

/* What select_samples does, and also for one thread or a range of time. */
function selectSamples({ scope, range, thread }) {
	const [first, end] = range ? range.map(time => Math.ceil(shotAtTime(time))) : [0, Infinity];
	const startOf = sample => Math.max(sample.shot, first);
	const endOf = sample => Math.min(sample.shot + sample.count, end);
	const candidates = (thread ? thread.samples : run.samples).filter(sample =>
		startOf(sample) < endOf(sample) &&
		(scope !== "cpu" || STATES[sample.state].colour === "running"));
	const allIdle = candidates.every(sample => sample.idle);

	const selection = {
		rows: [], stacks: new Map(), samples: 0, stackless: 0, waiting: 0, shots: 0, idle: 0,
		allIdle, unseenRunning: run.unseenRunning * (Math.min(end, run.shots) - first),
	};
	let covered = 0;
	for (const sample of candidates) {
		const count = (endOf(sample) - startOf(sample)) * sample.width;
		if (sample.idle && scope !== "idle" && !allIdle) {
			selection.idle += count;
			continue;
		}
		selection.rows.push({ sample, count });
		selection.stacks.set(sample.stack, (selection.stacks.get(sample.stack) || 0) + count);
		selection.samples += count;
		selection.stackless += sample.stack.stackless ? count : 0;
		selection.waiting += STATES[sample.state].colour === "running" ? 0 : count;
		selection.shots += Math.max(0, endOf(sample) - Math.max(covered, startOf(sample)));
		covered = Math.max(covered, endOf(sample));
	}
	return selection;
}
