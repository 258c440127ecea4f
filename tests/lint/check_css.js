/* Checks the syntax of style sheets, their properties and values, and their variables. */
"use strict";

const fs = require("fs");
const csstree = require("css-tree");

function complain(path, line, message) {
	console.error(`${path}:${line}: ${message.split("\n")[0]}`);
	process.exitCode = 1;
}

for (const path of process.argv.slice(2)) {
	const text = fs.readFileSync(path, "utf8");
	const sheet = csstree.parse(text, {
		positions: true,
		onParseError: error => complain(path, error.line, error.message),
	});
	csstree.walk(sheet, { visit: "Declaration", enter({ property, value, loc }) {
		if (property.startsWith("--") || this.atrulePrelude)
			return;
		const variables = Array.from(csstree.generate(value).matchAll(/var\((--[\w-]+)/g));
		for (const [, name] of variables)
			if (!text.includes(name + ":"))
				complain(path, loc.start.line, `${name} is never set`);
		const error = variables.length ? csstree.lexer.checkPropertyName(property) :
			csstree.lexer.matchProperty(property, value).error;
		if (error)
			complain(path, loc.start.line, `${property}: ${error.message}`);
	} });
}
