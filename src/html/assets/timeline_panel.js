/* Draws each thread's states over time, and lets the user choose a range or a thread. */
/* global byId, colours, counted, countWhile, fillLegend, fitText, hideTooltip, rangeBetween, run,
   seconds, shotAtTime, showTooltip, timeOfShot, typicalGap, Lanes, ScrollingCanvas, STATES */
/* exported TimelinePanel */
"use strict";

const AXIS_HEIGHT = 18;
const OVERVIEW_HEIGHT = 42;
const BAR_HEIGHT = 18;
const NAMES_WIDTH = 230;
/* Below this width a name goes above its lane, where it has room. */
const NARROW_WIDTH = 600;
const NAME_HEIGHT = 14;
const KEY_STEPS = 20;
const IDLE = STATES.length - 1;

class TimelinePanel {
	constructor(change) {
		this.change = change;
		this.surface = new ScrollingCanvas(byId("timeline"), () => this.draw());
		this.drag = null;
		const { canvas, scroller } = this.surface;
		canvas.addEventListener("pointerdown", event => this.startDrag(event));
		canvas.addEventListener("pointermove", event => this.move(event));
		canvas.addEventListener("pointerup", event => this.endDrag(event));
		canvas.addEventListener("pointercancel", () => this.cancelDrag());
		scroller.addEventListener("keydown", event => this.press(event));
		byId("clear-range").addEventListener("click", () => change({ range: null, only: null }));
	}

	open() {
		this.duration = timeOfShot(Infinity) || 1;
		this.allLanes = new Lanes();
		this.hasOverview = this.allLanes.threads.length > 1;
		this.lanesTop = AXIS_HEIGHT + (this.hasOverview ? OVERVIEW_HEIGHT : 0);
		this.overview = null;
		/* Between windows nothing was sampled, so a state must not run on to the next shot. */
		this.longestShot = run.hasWindows ? 4 * typicalGap() : Infinity;
		byId("timeline-title").textContent = (run.of === "tasks" ? "Tasks" : "Threads") +
			" over time";
		fillLegend(byId("states"), [
			...STATES.filter((_, state) =>
				run.samples.some(sample => TimelinePanel.stateOf(sample) === state)),
			...run.stalls.length ? [{ colour: "stall", label: "stall" }] : [],
		]);
	}

	static stateOf(sample) {
		return sample.idle ? IDLE : sample.state;
	}

	get left() {
		const { width } = this.surface;
		return width < NARROW_WIDTH ? 0 : Math.min(NAMES_WIDTH, Math.round(width / 3));
	}

	get laneHeight() {
		return BAR_HEIGHT + (this.left ? 0 : NAME_HEIGHT);
	}

	get plotWidth() {
		return Math.max(1, this.surface.width - this.left);
	}

	xOf(time) {
		return this.left + this.plotWidth * time / this.duration;
	}

	timeAt({ offsetX }) {
		return this.duration * Math.min(1, Math.max(0, (offsetX - this.left) / this.plotWidth));
	}

	/* The group of the lane, or null, and whether that is on its name. */
	laneAt({ offsetX, offsetY }) {
		const y = offsetY - this.lanesTop + this.surface.top;
		const lane = offsetY >= this.lanesTop && this.lanes[Math.floor(y / this.laneHeight)];
		const isOnName =
			this.left ? offsetX < this.left : lane && y % this.laneHeight < NAME_HEIGHT;
		return { group: lane ? lane.group : null, isOnName };
	}

	show(state) {
		const { range, only } = state;
		const isNew = !this.state || only !== this.state.only;
		this.state = state;
		this.lanes = this.allLanes.list(only);
		this.draw();
		const lane = this.lanes.findIndex(({ group }) => group === only);
		if (isNew && lane >= 0)
			this.surface.reveal(lane * this.laneHeight,
				this.lanesTop + (lane + 1) * this.laneHeight);
		const step = Math.min(this.duration / 100, range ? range[1] - range[0] : Infinity);
		const times = range && range.map(time => seconds(run.cutSeconds + time, step)).join(" to ");
		const chosen = [only && only.title, times].filter(Boolean).join(", ");
		byId("chosen").textContent = chosen || "Drag across a range, or click a name, to rank it.";
		byId("chosen").classList.toggle("hint", !chosen);
		byId("clear-range").disabled = !chosen;
	}

	/* For each state and column of pixels, the mean number of these samples' threads in it. A
	 * column may hold many shots, and none of them should hide the others. */
	measure(samples) {
		const columns = STATES.map(() => new Float32Array(this.plotWidth));
		const scale = this.plotWidth / this.duration;
		for (const sample of samples) {
			const column = columns[TimelinePanel.stateOf(sample)];
			const start = scale * timeOfShot(sample.shot);
			const next = sample.shot + sample.count;
			const end = Math.min(scale * timeOfShot(next),
				scale * timeOfShot(next - 1) + Math.max(1, scale * this.longestShot));
			for (let x = Math.floor(start); x < end && x < column.length; x++)
				column[x] += sample.width * (Math.min(end, x + 1) - Math.max(start, x));
		}
		return columns;
	}

	drawColumns(context, colour, columns, fullValue, bottom, height) {
		const totals = TimelinePanel.totals(columns);
		const reached = new Float32Array(this.plotWidth).fill(bottom);
		columns.forEach((column, state) => {
			context.fillStyle = colour(STATES[state].colour);
			column.forEach((value, x) => {
				const size = height * value / Math.max(fullValue, totals[x]);
				reached[x] -= size;
				if (size > 0)
					context.fillRect(this.left + x, reached[x], 1, size);
			});
		});
	}

	static totals(columns) {
		return columns[0].map((_, x) => columns.reduce((sum, column) => sum + column[x], 0));
	}

	/* Each is at least wide enough to see. */
	drawStalls(context, colour, stalls, y, height) {
		context.fillStyle = colour("stall");
		for (const { first, end } of stalls) {
			const x = this.xOf(timeOfShot(first));
			context.fillRect(x - 1, y, Math.max(4, this.xOf(timeOfShot(end)) - x + 2), height);
		}
	}

	isInView(group) {
		const { only } = this.state;
		return !only || only.kind === "value" || group === only ||
			(group.kind === "thread" && Lanes.holds(only, group));
	}

	drawLane(context, colour, { group, title }, y) {
		const isInView = this.isInView(group);
		const bottom = y + this.laneHeight;
		const isChosen = group === this.state.only;
		context.fillStyle = colour(isChosen ? "accent" : isInView ? "text" : "faint");
		context.fillText(fitText(context, title, (this.left || this.surface.width) - 8), 2,
			y + BAR_HEIGHT / 2 - (this.left ? 0 : 1));
		context.globalAlpha = isInView ? 1 : 0.35;
		const stalls = run.stalls.filter(stall => Lanes.holds(group, stall.thread));
		this.drawStalls(context, colour, stalls, bottom - BAR_HEIGHT, BAR_HEIGHT);
		this.drawColumns(context, colour, this.measure(group.samples), 1, bottom - 2,
			BAR_HEIGHT - 4);
		context.globalAlpha = 1;
	}

	drawLanes(context, colour) {
		const { top, height } = this.surface;
		const first = Math.floor(top / this.laneHeight);
		const end = Math.min(this.lanes.length, (top + height - this.lanesTop) / this.laneHeight);
		for (let i = first; i < end; i++)
			this.drawLane(context, colour, this.lanes[i],
				this.lanesTop + i * this.laneHeight - top);
	}

	drawOverview(context, colour) {
		if (!this.overview || this.overview[0].length !== this.plotWidth)
			this.overview = this.measure(run.samples.filter(sample => !sample.idle));
		const most = Math.max(1, ...TimelinePanel.totals(this.overview));
		this.drawColumns(context, colour, this.overview, most, this.lanesTop - 9,
			OVERVIEW_HEIGHT - 10 - (this.left ? 0 : NAME_HEIGHT));
		context.fillStyle = colour("line");
		context.fillRect(0, this.lanesTop - 4, this.surface.width, 1);
		context.fillStyle = colour("faint");
		const lines = [
			counted(this.allLanes.threads.length, run.of === "tasks" ? "group" : "thread"),
			`up to ${Math.round(most).toLocaleString("en")} at work`,
		];
		(this.left ? lines : [lines.join(", ")]).forEach((line, i) =>
			context.fillText(line, 2, AXIS_HEIGHT + 8 + i * NAME_HEIGHT));
	}

	drawAxis(context, colour) {
		const smallest = this.duration * 80 / this.plotWidth;
		const decade = 10 ** Math.floor(Math.log10(smallest));
		const step = decade * [1, 2, 5, 10].find(factor => factor * decade >= smallest);
		context.fillStyle = colour("faint");
		const xOfMark = i => this.xOf(i * step - run.cutSeconds);
		const first = Math.ceil(run.cutSeconds / step);
		for (let i = first; xOfMark(i) < this.surface.width - 45; i++) {
			const x = Math.round(xOfMark(i));
			context.fillRect(x, 2, 1, AXIS_HEIGHT - 6);
			context.fillText(seconds(i * step, step), x + 5, 8);
		}
	}

	/* Where names lie across the lanes, a veil over the rest of the run would hide them. */
	drawRange(context, colour, range) {
		const [start, end] = range.map(time => this.xOf(time));
		const { width, height } = this.surface;
		context.fillStyle = colour("panel");
		context.globalAlpha = this.left ? 0.7 : 0;
		context.fillRect(this.left, AXIS_HEIGHT, start - this.left, height);
		context.fillRect(end, AXIS_HEIGHT, width - end, height);
		context.globalAlpha = 1;
		context.fillStyle = colour("accent");
		context.fillRect(start, AXIS_HEIGHT - 3, end - start, 3);
		context.fillRect(start, AXIS_HEIGHT, 1, height);
		context.fillRect(end - 1, AXIS_HEIGHT, 1, height);
	}

	draw() {
		const context = this.surface.begin(this.lanesTop + this.lanes.length * this.laneHeight);
		const colour = colours();
		context.font = "11px " + colour("mono");
		this.drawLanes(context, colour);
		context.clearRect(0, 0, this.surface.width, this.lanesTop);
		if (this.hasOverview) {
			this.drawOverview(context, colour);
			this.drawStalls(context, colour, run.stalls, this.lanesTop - 8, 4);
		}
		this.drawAxis(context, colour);
		const range = this.drag && this.drag.range || this.state.range;
		if (range)
			this.drawRange(context, colour, range);
	}

	describe(event) {
		const { group, isOnName } = this.laneAt(event);
		if (!group)
			return hideTooltip();
		const time = this.timeAt(event);
		const shot = shotAtTime(time);
		const sample = group.samples[countWhile(group.samples, row => row.shot <= shot) - 1];
		if (isOnName || !sample || shot >= sample.shot + sample.count)
			return showTooltip(event, [group.title, group.process && group.process.line]);
		const { thread, wait, values, stack: { own, frames: [leaf] } } = sample;
		const stall = run.stalls.find(({ first, end, thread: stalled }) =>
			stalled === thread && first <= shot && shot < end);
		const state = STATES[TimelinePanel.stateOf(sample)].label;
		const moment = seconds(run.cutSeconds + time, this.duration / 1000);
		showTooltip(event, [
			thread.title,
			[moment, state, wait?.label].filter(Boolean).join(" · "),
			`${own.fn.name} ${own.line.place}` + (own.fn === leaf.fn ? "" : ` … ${leaf.fn.name}`),
			...values.map(value => value.title),
			stall && `Stall of ${stall.when}`,
			run.processes.length > 1 && thread.process.line,
		]);
	}

	startDrag(event) {
		if (event.button !== 0)
			return;
		this.drag = { x: event.offsetX, time: this.timeAt(event), range: null };
		this.surface.canvas.setPointerCapture(event.pointerId);
	}

	move(event) {
		if (!this.drag)
			return this.describe(event);
		const range = [this.drag.time, this.timeAt(event)].sort((a, b) => a - b);
		const moved = Math.abs(event.offsetX - this.drag.x) > 3 && range[0] < range[1];
		this.drag.range = moved ? rangeBetween(...range) : null;
		hideTooltip();
		this.draw();
	}

	cancelDrag() {
		this.drag = null;
		this.draw();
	}

	endDrag(event) {
		if (!this.drag)
			return;
		const { range } = this.drag;
		const { group, isOnName } = this.laneAt(event);
		this.drag = null;
		if (range || !isOnName)
			this.change({ range });
		else
			this.change({ only: group === this.state.only ? null : group });
	}

	laneAfter(direction) {
		const next = this.lanes.findIndex(({ group }) => group === this.state.only) + direction;
		const lane = this.lanes[Math.min(next, this.lanes.length - 1)];
		return lane ? lane.group : null;
	}

	rangeAfter(direction, onlyEnd) {
		const step = this.duration / KEY_STEPS;
		if (!this.state.range)
			return rangeBetween(0, 4 * step);
		const [start, end] = this.state.range;
		const room = onlyEnd ? Math.max(0, end - start - step) : start;
		const shift = Math.min(Math.max(direction * step, -room), this.duration - end);
		return rangeBetween(onlyEnd ? start : start + shift, end + shift);
	}

	press(event) {
		const direction = event.key === "ArrowUp" || event.key === "ArrowLeft" ? -1 : 1;
		if (event.altKey)
			return;
		if (event.key === "ArrowUp" || event.key === "ArrowDown")
			this.change({ only: this.laneAfter(direction) }, !event.repeat);
		else if (event.key === "ArrowLeft" || event.key === "ArrowRight")
			this.change({ range: this.rangeAfter(direction, event.shiftKey) }, !event.repeat);
		else
			return;
		event.preventDefault();
	}
}
