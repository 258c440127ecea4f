/* The lanes of the timeline: one for each thread, or where there are several commands, one for each
 * of those, with its threads beneath while it is open. */
/* global counted, run */
/* exported Lanes */
"use strict";

const FEW_THREADS = 12;

function busiestFirst(groups) {
	const work = ({ samples }) =>
		samples.reduce((sum, { idle, count, width }) => sum + (idle ? 0 : count * width), 0);
	return groups.map(group => [work(group), group])
		.sort((a, b) => b[0] - a[0]).map(([, group]) => group);
}

class Lanes {
	constructor() {
		this.threads = busiestFirst(run.threads.filter(thread => thread.samples.length));
		this.commands = new Map(busiestFirst(run.commands).map(command => [command, []]));
		for (const thread of this.threads)
			this.commands.get(thread.command).push(thread);
	}

	static ofCommand(command, threads, isOpen) {
		const processes = new Set(threads.map(thread => thread.process)).size;
		const parts =
			processes > 1 ? counted(processes, "process") : counted(threads.length, "thread");
		return [
			{ group: command, title: `${isOpen ? "▾" : "▸"} ${command.title}, ${parts}` },
			...(isOpen ? threads : []).map(group => ({ group, title: "  " + group.title })),
		];
	}

	/* Of { group, title }, while the page is narrowed to `only`. */
	list(only) {
		const plain = threads => threads.map(group => ({ group, title: group.title }));
		if (this.commands.size < 2)
			return plain(this.threads);
		const opened = only && (only.command || only);
		const isOpen = command => command === opened || this.threads.length <= FEW_THREADS;
		return Array.from(this.commands).flatMap(([command, threads]) =>
			threads.length > 1 ? Lanes.ofCommand(command, threads, isOpen(command)) :
				plain(threads));
	}

	static holds(group, thread) {
		return group === thread || group === thread.process || group === thread.command;
	}
}
