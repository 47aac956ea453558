// The keyboard. Everything is also a link or a button, so Tab and Enter reach it too.

import { ask } from "./dialog.js";
import { kickoff } from "./kickoff.js";
import { state } from "./state.js";
import { switchTheme } from "./theme.js";
import { h } from "./view.js";

const FIELD = "textarea, select, input:not([type=checkbox])";

const all = (selector) => [...document.querySelectorAll(selector)];

function step(by) {
  const items = all("main [data-item]");
  const at = items.findIndex((item) => item.contains(document.activeElement));
  items[Math.max(0, Math.min(items.length - 1, at + by))]?.focus();
}

function focusAnswer() {
  const question = document.activeElement.closest(".question") ?? all(".question")[0];
  question?.querySelector("textarea, button")?.focus();
}

const KEYS = new Map([
  ["j", ["Next item", () => step(1)]],
  ["k", ["Previous item", () => step(-1)]],
  ["a", ["Answer a question", focusAnswer]],
  ["/", ["Find a task", () => all("input[type=search]")[0]?.focus()]],
  ["u", ["Up one level", () => all(".crumbs a").at(-1)?.click()]],
  ["r", ["Runs", () => (location.hash = "#/")]],
  ["i", ["Inbox", () => (location.hash = "#/inbox")]],
  ["q", ["Queue", () => (location.hash = "#/queue")]],
  ["n", ["Kick off a run", kickoff]],
  ["t", ["Light or dark", switchTheme]],
  ["?", ["These keys", showKeys]],
]);

export function showKeys() {
  const rows = [
    ...[...KEYS].map(([key, [meaning]]) => [key, meaning]),
    ["1–7", "Switch tab"],
    ["Ctrl Enter", "Send what you typed"],
    ["Esc", "Leave a field or a dialog"],
  ];
  const row = ([key, meaning]) => [h("dt", h("kbd", key)), h("dd", meaning)];
  ask({ title: "Keyboard", body: h("dl.keys", rows.map(row)) });
}

// True from when a field takes the focus until the user leaves it. A field that is taken off the
// page meanwhile does not turn the rest of a sentence into shortcuts.
let typing = false;

export function listenToKeys() {
  const note = (event) => (typing = event.target.matches(FIELD));
  addEventListener("focusin", note);
  addEventListener("pointerdown", note);
  addEventListener("keydown", onKey);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || state.dialog) return;
  if (typing || event.target.matches(FIELD)) {
    if (event.key !== "Escape") return;
    // Otherwise the browser would empty a search field.
    event.preventDefault();
    (event.target.closest("[data-item]") ?? all("main")[0]).focus({ preventScroll: true });
    return;
  }
  const tab = /^[1-9]$/.test(event.key) && all(".tabs a")[event.key - 1];
  const action = tab ? () => tab.click() : KEYS.get(event.key)?.[1];
  if (!action) return;
  event.preventDefault();
  action();
}
