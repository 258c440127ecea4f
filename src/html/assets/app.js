/* What both pages do alike: the view in the address, the controls, the keys and the theme. */
/* global byId, hideTooltip */
/* exported App, oneOf, rowOf, FLAG, TEXT */
"use strict";

/* How a field of the state is spelt in the address. `read` gives undefined for "", and for what
 * cannot be. */
const TEXT = { write: text => text, read: text => text || undefined };
const FLAG = { write: Number, read: text => text ? text === "1" : undefined };

function oneOf(findChoices) {
	return { ...TEXT, read: text => findChoices().includes(text) ? text : undefined };
}

function rowOf(findTable) {
	return { write: row => row.id, read: text => findTable()[parseInt(text)] };
}

const RETRY_MS = 1000;

class App {
	/* `fields` has a spelling for each field of the view, and the control with a field's name sets
	 * it. `usualView()` is that of an address without any. `show(state, old, changes)` may amend
	 * the state. */
	constructor({ fields, usualView, show, keys }) {
		Object.assign(this, { fields, usualView, show, keys });
		this.state = {};
		this.controls = Object.keys(fields).map(byId).filter(Boolean);
		for (const control of this.controls)
			control.addEventListener(control.type === "search" ? "input" : "change",
				() => this.takeFrom(control));
		window.addEventListener("keydown", event => this.press(event));
		window.addEventListener("resize", () => this.update({}));
		window.addEventListener("hashchange", () => this.readAddress());
		byId("theme").addEventListener("click", () => this.toggleTheme());
	}

	start(title) {
		document.title = `${title} – stackshot`;
		byId("command").textContent = byId("command").title = title;
		const prefersDark = window.matchMedia("(prefers-color-scheme: dark)");
		prefersDark.addEventListener("change", () => {
			App.setTheme(prefersDark.matches);
			this.update({});
		});
		App.setTheme(prefersDark.matches);
		this.readAddress();
	}

	static setTheme(dark) {
		document.documentElement.dataset.theme = dark ? "dark" : "light";
		byId("theme").textContent = dark ? "Light" : "Dark";
	}

	toggleTheme() {
		App.setTheme(document.documentElement.dataset.theme !== "dark");
		this.update({});
	}

	static propertyOf(control) {
		return control.type === "checkbox" ? "checked" : "value";
	}

	/* Typing a word is one step, however many letters it has. */
	takeFrom(control) {
		const isStep = control.type !== "search" || !this.state[control.id];
		this.change({ [control.id]: control[App.propertyOf(control)] }, isStep);
	}

	update(changes) {
		const old = this.state;
		this.state = { ...old, ...changes };
		hideTooltip();
		this.show(this.state, old, changes);
		for (const control of this.controls) {
			const property = App.propertyOf(control);
			if (control[property] !== this.state[control.id])
				control[property] = this.state[control.id];
		}
	}

	/* Every change by the user goes through here. Back undoes a step. */
	change(changes, isStep = true) {
		this.update(changes);
		this.writeAddress(isStep);
	}

	readAddress() {
		clearTimeout(this.retry);
		const parameters = new URLSearchParams(location.hash.slice(1));
		const view = {};
		for (const [name, { read }] of Object.entries(this.fields))
			view[name] = read(parameters.get(name) ?? "") ?? this.usualView()[name];
		this.update(view);
	}

	/* Browsers refuse, or ignore, too many changes in a row, as from a key that is held down. */
	writeAddress(isStep) {
		const usual = this.usualView();
		const parameters = new URLSearchParams();
		for (const [name, { write }] of Object.entries(this.fields))
			if (this.state[name] !== usual[name])
				parameters.set(name, write(this.state[name]));
		const address = new URL(location.href);
		address.hash = parameters;
		clearTimeout(this.retry);
		if (address.href === location.href)
			return;
		this.retry = setTimeout(() => this.writeAddress(isStep), RETRY_MS);
		try {
			history[isStep ? "pushState" : "replaceState"](null, "", address);
		} catch (error) {
			if (error.name !== "SecurityError")
				throw error;
		}
	}

	press(event) {
		const act = event.key === "t" ? () => this.toggleTheme() : this.keys.get(event.key);
		const isTaken = event.target.type === "search" || document.querySelector("dialog[open]");
		if (!act || isTaken || event.ctrlKey || event.metaKey || event.altKey)
			return;
		event.preventDefault();
		act();
	}
}
