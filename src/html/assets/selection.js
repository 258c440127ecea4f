/* The samples that are ranked: those of a scope, narrowed to a group or a range of time. */
/* global run, shotAtTime, STATES */
/* exported selectSamples, rangeBetween */
"use strict";

/* To the microsecond, so that the address holds all of it. */
function rangeBetween(start, end) {
	return [start, end].map(time => Number(time.toFixed(6)));
}

class RankedSamples {
	constructor(scope, range) {
		const [first, end] =
			range ? range.map(time => Math.ceil(shotAtTime(time))) : [0, run.shots];
		Object.assign(this, {
			scope, first, end, rows: [], stacks: new Map(),
			samples: 0, stackless: 0, waiting: 0, shots: 0, idle: 0, allIdle: false,
		});
		this.covered = 0;
	}

	/* Of a row of samples, or a stretch of a wait. */
	shotsOf({ shot, count }) {
		return Math.max(0, Math.min(shot + count, this.end) - Math.max(shot, this.first));
	}

	add(sample) {
		const count = this.shotsOf(sample) * sample.width;
		const end = Math.min(sample.shot + sample.count, this.end);
		this.rows.push({ sample, count });
		this.stacks.set(sample.stack, (this.stacks.get(sample.stack) || 0) + count);
		this.samples += count;
		this.stackless += sample.stack.stackless ? count : 0;
		this.waiting += STATES[sample.state].colour === "running" ? 0 : count;
		this.shots += Math.max(0, end - Math.max(this.covered, sample.shot, this.first));
		this.covered = Math.max(this.covered, end);
	}
}

function selectSamples({ scope: name, range, only }) {
	const scope = run.scopes.find(candidate => candidate.name === name);
	const selection = new RankedSamples(scope, range);
	const candidates = (only || run).samples.filter(sample => selection.shotsOf(sample));
	selection.allIdle = name === "active" && !candidates.some(({ scopes }) => scopes & scope.bit);
	for (const sample of candidates)
		if (selection.allIdle || sample.scopes & scope.bit)
			selection.add(sample);
		else if (name === "active")
			selection.idle += selection.shotsOf(sample) * sample.width;
	return selection;
}
