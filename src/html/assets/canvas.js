/* What the timeline and the flame graphs are drawn on. */
/* global hideTooltip */
/* exported colours, ScrollingCanvas */
"use strict";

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
}
