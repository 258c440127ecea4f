/* Elements, numbers in words, the tooltip and scrolling canvases: what the panels share. */
/* exported byId, element, percent, percentRange, counted, seconds, colours, fillLegend,
   showTooltip, hideTooltip, ScrollingCanvas */
"use strict";

function byId(id) {
	return document.getElementById(id);
}

/* Strings among the children become text, never markup. Those that are null are left out. */
function element(tag, className, ...children) {
	const made = document.createElement(tag);
	if (className)
		made.className = className;
	made.append(...children.filter(child => child !== null));
	return made;
}

function percent(fraction) {
	const whole = Math.round(100 * fraction);
	if (whole === 0 && fraction > 0)
		return "<1%";
	return whole === 100 && fraction < 1 ? ">99%" : whole + "%";
}

function percentRange({ low, high }) {
	return `${Math.round(100 * low)}–${Math.max(1, Math.round(100 * high))}%`;
}

function counted(count, noun) {
	return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/* With enough decimals to tell apart times that differ by `step`. */
function seconds(time, step) {
	const decimals = Math.min(6, Math.max(0, -Math.floor(Math.log10(step))));
	return time.toFixed(decimals) + " s";
}

/* A function from the name of a CSS variable to its value in the current theme. */
function colours() {
	const style = getComputedStyle(document.documentElement);
	const known = new Map();
	return name => {
		if (!known.has(name))
			known.set(name, style.getPropertyValue("--" + name));
		return known.get(name);
	};
}

function fillLegend(legend, entries) {
	legend.replaceChildren(...entries.map(({ colour, label }) => {
		const swatch = element("span", "swatch");
		swatch.style.background = `var(--${colour})`;
		return element("span", "", swatch, label);
	}));
}

function showTooltip(event, lines) {
	const gap = 14;
	const tooltip = byId("tooltip");
	tooltip.replaceChildren(...lines.filter(Boolean).map(line => element("p", "", line)));
	tooltip.hidden = false;
	tooltip.style.left = "0";
	const { offsetWidth: width, offsetHeight: height } = tooltip;
	const fitsBelow = event.clientY + gap + height < window.innerHeight;
	const left = Math.min(event.clientX + gap, window.innerWidth - width - 2 * gap);
	tooltip.style.left = Math.max(0, left) + "px";
	tooltip.style.top = (fitsBelow ? event.clientY + gap : event.clientY - gap - height) + "px";
}

function hideTooltip() {
	byId("tooltip").hidden = true;
}

/* Browsers limit the size of a canvas, so this one stays put and shows only the part of a tall
 * picture that is scrolled into view. */
class ScrollingCanvas {
	constructor(scroller, draw) {
		this.scroller = scroller;
		this.canvas = scroller.querySelector("canvas");
		scroller.addEventListener("scroll", draw);
		this.canvas.addEventListener("pointerleave", hideTooltip);
	}

	get width() {
		return this.scroller.clientWidth;
	}

	get top() {
		return this.scroller.scrollTop;
	}

	/* Returns a blank context for the visible part, in CSS pixels. */
	begin(fullHeight) {
		const scale = window.devicePixelRatio;
		this.canvas.parentElement.style.height = fullHeight + "px";
		this.height = this.scroller.clientHeight;
		this.canvas.style.height = this.height + "px";
		this.canvas.width = Math.round(this.width * scale);
		this.canvas.height = Math.round(this.height * scale);
		const context = this.canvas.getContext("2d");
		context.scale(scale, scale);
		context.textBaseline = "middle";
		return context;
	}

	/* Scrolls just enough to show what lies between these heights of the whole picture. */
	reveal(top, bottom) {
		this.scroller.scrollTop = Math.min(top, Math.max(this.top, bottom - this.height));
	}

	/* The longest start of the text that fits, in the context's monospaced font. */
	static fit(context, text, width) {
		const room = Math.floor(width / context.measureText("m").width);
		if (text.length <= room)
			return text;
		return room < 3 ? "" : text.slice(0, room - 1) + "…";
	}
}
