/* exported fitText */
"use strict";

const FEW_LETTERS = 12;

/* Names often differ only at one end, so it is the middle that goes, unless little is left.
 * `context` is a canvas's, in a monospaced font. */
function fitText(context, text, width) {
	const letters = Array.from(text);
	const room = Math.floor(width / context.measureText("m").width);
	/* Some letters take two columns. */
	for (let kept = Math.min(room, letters.length); kept >= Math.min(4, letters.length); kept--) {
		const tail = kept < FEW_LETTERS ? 0 : (kept - 1) >> 1;
		const cut = kept === letters.length ? text :
			[...letters.slice(0, kept - 1 - tail), "…", ...letters.slice(letters.length - tail)]
				.join("");
		if (context.measureText(cut).width <= width)
			return cut;
	}
	return "";
}
