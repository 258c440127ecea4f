/* Zoom and search for the SVG flame graph, and texts that fit the window. */
/* global fitText */
"use strict";

/* As in svg.c. */
const MARGIN = 12;
const LABEL_MARGIN = 4;
const CONTROLS_WIDTH = 112;

const picture = document.documentElement;
const ruler = document.createElementNS("http://www.w3.org/1999/xhtml", "canvas").getContext("2d");
const hint = document.querySelector(".hint");

const boxes = Array.from(document.querySelectorAll(".box"), element => {
	const start = Number(element.dataset.start);
	const title = element.querySelector("title").textContent;
	return {
		element,
		label: element.querySelector("text"),
		name: title.slice(0, title.lastIndexOf(": ")),
		y: Number(element.getAttribute("y")),
		start,
		end: start + Number(element.dataset.samples),
	};
});

let zoomed = boxes[0];

function measureAs(text) {
	const { fontWeight, fontSize, fontFamily } = getComputedStyle(text);
	ruler.font = `${fontWeight} ${fontSize} ${fontFamily}`;
}

function drawLines() {
	for (const line of document.querySelectorAll(".line")) {
		const text = line.querySelector("text");
		const room = picture.clientWidth - text.getAttribute("x") - MARGIN;
		measureAs(text);
		text.textContent = fitText(ruler, line.querySelector("title").textContent, room);
	}
}

function drawBoxes() {
	const share = samples => samples / (zoomed.end - zoomed.start);
	const fullWidth = boxes[0].element.parentNode.width.baseVal.value;
	measureAs(boxes[0].label);
	for (const box of boxes) {
		const start = Math.max(box.start, zoomed.start);
		const end = Math.min(box.end, zoomed.end);
		box.element.classList.toggle("outside", end <= start);
		box.element.classList.toggle("caller", box.y < zoomed.y);
		if (end <= start)
			continue;
		box.element.setAttribute("x", 100 * share(start - zoomed.start) + "%");
		box.element.setAttribute("width", 100 * share(end - start) + "%");
		box.label.textContent =
			fitText(ruler, box.name, fullWidth * share(end - start) - 2 * LABEL_MARGIN);
	}
}

function zoomTo(box) {
	zoomed = box;
	drawBoxes();
}

/* A sample counts once, however many of its boxes match. */
function samplesUnder(matches) {
	let samples = 0;
	let reached = 0;
	for (const box of matches.sort((a, b) => a.start - b.start)) {
		samples += Math.max(0, box.end - Math.max(box.start, reached));
		reached = Math.max(reached, box.end);
	}
	return samples;
}

function search(typed) {
	const text = typed.trim();
	const matches = [];
	for (const box of boxes.slice(1)) {
		const found = text !== "" && box.name.toLowerCase().includes(text.toLowerCase());
		box.element.classList.toggle("match", found);
		if (found)
			matches.push(box);
	}
	const result = `"${text}" is in ${samplesUnder(matches)} of ${boxes[0].end} samples`;
	hint.querySelector("title").textContent = text ? result : "Click a box to zoom in.";
	drawLines();
}

function askForSearch() {
	search(window.prompt("Find functions whose name contains:") || "");
}

function reset() {
	zoomTo(boxes[0]);
	search("");
}

function addControl(name, x, key, act) {
	const control = document.createElementNS(picture.namespaceURI, "text");
	control.id = name.toLowerCase();
	control.textContent = name;
	control.classList.add("control");
	control.setAttribute("x", x);
	control.setAttribute("y", hint.querySelector("text").getAttribute("y"));
	control.addEventListener("click", act);
	picture.append(control);
	window.addEventListener("keydown", event => {
		if (event.key !== key)
			return;
		event.preventDefault();
		act();
	});
}

if (boxes.length) {
	picture.removeAttribute("viewBox");
	picture.setAttribute("width", "100%");
	for (const box of boxes)
		box.element.addEventListener("click", () => zoomTo(box));
	addControl("Search", MARGIN, "/", askForSearch);
	addControl("Reset", MARGIN + CONTROLS_WIDTH / 2, "Escape", reset);
	hint.querySelector("text").setAttribute("x", MARGIN + CONTROLS_WIDTH);
	window.addEventListener("resize", () => {
		drawLines();
		drawBoxes();
	});
	reset();
}
