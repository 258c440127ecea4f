/* Draws each thread's states over time, and lets the user choose a range or a thread. */
/* global byId, colours, counted, countWhile, fillLegend, hideTooltip, run, seconds, shotAtTime,
   showTooltip, timeOfShot, typicalGap, ScrollingCanvas, STATES */
/* exported TimelinePanel */
"use strict";

const AXIS_HEIGHT = 18;
const OVERVIEW_HEIGHT = 42;
const LANE_HEIGHT = 18;
const KEY_STEPS = 20;
const IDLE = STATES.length - 1;

class TimelinePanel {
	constructor(change) {
		this.change = change;
		this.surface = new ScrollingCanvas(byId("timeline"), () => this.draw());
		this.duration = timeOfShot(Infinity) || 1;
		this.threads = TimelinePanel.busiestFirst();
		this.lanesTop = AXIS_HEIGHT + (this.threads.length > 1 ? OVERVIEW_HEIGHT : 0);
		/* Between windows nothing was sampled, so a state must not run on to the next shot. */
		this.longestShot = run.hasWindows ? 4 * typicalGap() : Infinity;
		this.drag = null;
		const { canvas, scroller } = this.surface;
		canvas.addEventListener("pointerdown", event => this.startDrag(event));
		canvas.addEventListener("pointermove", event => this.move(event));
		canvas.addEventListener("pointerup", event => this.endDrag(event));
		canvas.addEventListener("pointercancel", () => this.cancelDrag());
		scroller.addEventListener("keydown", event => this.press(event));
		byId("clear-range").addEventListener("click", () =>
			change({ range: null, thread: null }));
		fillLegend(byId("states"), STATES.filter((_, state) =>
			run.samples.some(sample => TimelinePanel.stateOf(sample) === state)));
	}

	static stateOf(sample) {
		return sample.idle ? IDLE : sample.state;
	}

	static busiestFirst() {
		const work = ({ samples }) =>
			samples.reduce((sum, { idle, count, width }) => sum + (idle ? 0 : count * width), 0);
		return run.threads.filter(thread => thread.samples.length)
			.map(thread => [work(thread), thread])
			.sort((a, b) => b[0] - a[0]).map(([, thread]) => thread);
	}

	get left() {
		return Math.min(190, Math.round(this.surface.width / 4));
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

	threadAt({ offsetY }) {
		const lane = Math.floor((offsetY - this.lanesTop + this.surface.top) / LANE_HEIGHT);
		return offsetY >= this.lanesTop && this.threads[lane] || null;
	}

	show(state) {
		this.state = state;
		this.draw();
		const { range, thread } = state;
		const step = this.duration / 100;
		const times = range && range.map(time => seconds(time, step)).join(" to ");
		const chosen = [thread && thread.title, times].filter(Boolean).join(", ");
		byId("range").textContent = chosen || "Drag across a range, or click a name, to rank it.";
		byId("clear-range").hidden = !chosen;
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

	drawLanes(context, colour) {
		const { top, height } = this.surface;
		const first = Math.floor(top / LANE_HEIGHT);
		const visible = this.threads.slice(first, first + Math.ceil(height / LANE_HEIGHT));
		visible.forEach((thread, i) => {
			const y = this.lanesTop + (first + i) * LANE_HEIGHT - top;
			const isChosen = thread === this.state.thread;
			context.globalAlpha = this.state.thread && !isChosen ? 0.35 : 1;
			context.fillStyle = colour(isChosen ? "accent" : "text");
			context.fillText(ScrollingCanvas.fit(context, thread.title, this.left - 8), 2,
				y + LANE_HEIGHT / 2);
			this.drawColumns(context, colour, this.measure(thread.samples), 1,
				y + LANE_HEIGHT - 2, LANE_HEIGHT - 4);
		});
		context.globalAlpha = 1;
	}

	drawOverview(context, colour) {
		if (!this.overview || this.overview[0].length !== this.plotWidth)
			this.overview = this.measure(run.samples.filter(sample => !sample.idle));
		const most = Math.max(1, ...TimelinePanel.totals(this.overview));
		this.drawColumns(context, colour, this.overview, most, this.lanesTop - 9,
			OVERVIEW_HEIGHT - 10);
		context.fillStyle = colour("line");
		context.fillRect(0, this.lanesTop - 4, this.surface.width, 1);
		context.fillStyle = colour("faint");
		context.fillText(counted(this.threads.length, "thread"), 2, AXIS_HEIGHT + 11);
		context.fillText(`up to ${Math.round(most)} at work`, 2, AXIS_HEIGHT + 25);
	}

	drawAxis(context, colour) {
		const smallest = this.duration * 80 / this.plotWidth;
		const decade = 10 ** Math.floor(Math.log10(smallest));
		const step = decade * [1, 2, 5, 10].find(factor => factor * decade >= smallest);
		context.fillStyle = colour("faint");
		for (let i = 0; this.xOf(i * step) < this.surface.width - 45; i++) {
			const x = Math.round(this.xOf(i * step));
			context.fillRect(x, 2, 1, AXIS_HEIGHT - 6);
			context.fillText(seconds(i * step, step), x + 5, 8);
		}
	}

	drawRange(context, colour, range) {
		const [start, end] = range.map(time => this.xOf(time));
		const { width, height } = this.surface;
		context.fillStyle = colour("panel");
		context.globalAlpha = 0.7;
		context.fillRect(this.left, AXIS_HEIGHT, start - this.left, height);
		context.fillRect(end, AXIS_HEIGHT, width - end, height);
		context.globalAlpha = 1;
		context.fillStyle = colour("accent");
		context.fillRect(start, AXIS_HEIGHT - 3, end - start, 3);
		context.fillRect(start, AXIS_HEIGHT, 1, height);
		context.fillRect(end - 1, AXIS_HEIGHT, 1, height);
	}

	draw() {
		const context = this.surface.begin(this.lanesTop + this.threads.length * LANE_HEIGHT);
		const colour = colours();
		context.font = "11px " + colour("mono");
		this.drawLanes(context, colour);
		context.clearRect(0, 0, this.surface.width, this.lanesTop);
		if (this.threads.length > 1)
			this.drawOverview(context, colour);
		this.drawAxis(context, colour);
		const range = this.drag && this.drag.range || this.state.range;
		if (range)
			this.drawRange(context, colour, range);
	}

	describe(event) {
		const thread = this.threadAt(event);
		if (!thread)
			return hideTooltip();
		const time = this.timeAt(event);
		const shot = shotAtTime(time);
		const sample = thread.samples[countWhile(thread.samples, row => row.shot <= shot) - 1];
		if (event.offsetX < this.left || !sample || shot >= sample.shot + sample.count)
			return showTooltip(event, [thread.title, thread.process.title]);
		const state = STATES[TimelinePanel.stateOf(sample)].label;
		const { sites, tier } = sample.stack;
		const { fn, line } = sites.find(site => site.tier === tier);
		showTooltip(event, [
			thread.title,
			[seconds(time, this.duration / 1000), state, sample.wait].filter(Boolean)
				.join(" · "),
			`${fn.name} ${line.place}` + (fn === sites[0].fn ? "" : ` … ${sites[0].fn.name}`),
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
		this.drag.range = moved ? range : null;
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
		const thread = this.threadAt(event);
		this.drag = null;
		if (range || event.offsetX >= this.left)
			this.change({ range });
		else
			this.change({ thread: thread === this.state.thread ? null : thread });
	}

	stepThread(direction) {
		const next = this.threads.indexOf(this.state.thread) + direction;
		const lane = Math.min(next, this.threads.length - 1);
		this.change({ thread: this.threads[lane] || null });
		this.surface.reveal(lane * LANE_HEIGHT, this.lanesTop + (lane + 1) * LANE_HEIGHT);
	}

	stepRange(direction, onlyEnd) {
		const step = this.duration / KEY_STEPS;
		if (!this.state.range)
			return this.change({ range: [0, 4 * step] });
		const [start, end] = this.state.range;
		const room = onlyEnd ? Math.max(0, end - start - step) : start;
		const shift = Math.min(Math.max(direction * step, -room), this.duration - end);
		this.change({ range: [onlyEnd ? start : start + shift, end + shift] });
	}

	press(event) {
		const direction = event.key === "ArrowUp" || event.key === "ArrowLeft" ? -1 : 1;
		if (event.key === "ArrowUp" || event.key === "ArrowDown")
			this.stepThread(direction);
		else if (event.key === "ArrowLeft" || event.key === "ArrowRight")
			this.stepRange(direction, event.shiftKey);
		else
			return;
		event.preventDefault();
	}
}
