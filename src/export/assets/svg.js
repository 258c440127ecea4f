/* Zoom and search for the SVG flame graph. */
"use strict";

const boxes = Array.from(document.querySelectorAll(".box"), element => {
	const start = Number(element.dataset.start);
	return {
		element,
		name: element.querySelector("text").textContent,
		y: Number(element.getAttribute("y")),
		start,
		end: start + Number(element.dataset.samples),
	};
});

function zoomTo(target) {
	const percent = samples => 100 * samples / (target.end - target.start) + "%";
	for (const box of boxes) {
		const start = Math.max(box.start, target.start);
		const end = Math.min(box.end, target.end);
		box.element.classList.toggle("outside", end <= start);
		box.element.classList.toggle("caller", box.y < target.y);
		if (end > start) {
			box.element.setAttribute("x", percent(start - target.start));
			box.element.setAttribute("width", percent(end - start));
		}
	}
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

const searchLink = document.createElementNS(document.documentElement.namespaceURI, "text");

function search(text) {
	const matches = [];
	for (const box of boxes.slice(1)) {
		const found = text !== "" && box.name.toLowerCase().includes(text.toLowerCase());
		box.element.classList.toggle("match", found);
		if (found)
			matches.push(box);
	}
	const result = `"${text}" is in ${samplesUnder(matches)} of ${boxes[0].end} samples`;
	searchLink.textContent = text ? result : "Search (/)";
}

function askForSearch() {
	search(window.prompt("Find functions whose name contains:") || "");
}

if (boxes.length) {
	for (const box of boxes)
		box.element.addEventListener("click", () => zoomTo(box));
	searchLink.id = "search";
	searchLink.setAttribute("x", "99%");
	searchLink.setAttribute("y", "46");
	searchLink.addEventListener("click", askForSearch);
	document.documentElement.append(searchLink);
	search("");
	window.addEventListener("keydown", event => {
		if (event.key === "/") {
			event.preventDefault();
			askForSearch();
		} else if (event.key === "Escape") {
			zoomTo(boxes[0]);
			search("");
		}
	});
}
