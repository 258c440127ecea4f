/* Elements, numbers in words and the tooltip: what the panels share. */
/* exported byId, element, button, percent, percentRange, counted, seconds, withArrows, fillLegend,
   showTooltip, hideTooltip */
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

function button(className, act, ...children) {
	const made = element("button", className, ...children);
	made.addEventListener("click", act);
	return made;
}

function percent(fraction) {
	const whole = Math.round(100 * fraction);
	if (whole === 0 && fraction > 0)
		return "<1%";
	return whole === 100 && fraction < 1 ? ">99%" : whole + "%";
}

function percentRange({ low, high }) {
	return `${Math.min(99, Math.round(100 * low))}–${Math.max(1, Math.round(100 * high))}%`;
}

function counted(count, noun) {
	const ending = count === 1 ? "" : /[sx]$/.test(noun) ? "es" : "s";
	return `${count.toLocaleString("en")} ${noun}${ending}`;
}

/* With enough decimals to tell apart times that differ by `step`. */
function seconds(time, step) {
	const decimals = Math.min(6, Math.max(0, -Math.floor(Math.log10(step))));
	return time.toFixed(decimals) + " s";
}

/* For a label that was made for a terminal. */
function withArrows(text) {
	return text.replace(/ -> /g, " → ");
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
