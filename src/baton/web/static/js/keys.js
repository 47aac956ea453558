// The keyboard. Everything is also a link or a button, so Tab and Enter reach it too.

import { kickoff } from "./actions.js";
import { ask, isAsking } from "./dialog.js";
import { h } from "./dom.js";
import { switchTheme } from "./theme.js";

const all = (selector) => [...document.querySelectorAll(selector)];

function step(by) {
  const items = all("main [data-item]");
  const at = items.findIndex((item) => item.contains(document.activeElement));
  items[Math.max(0, Math.min(items.length - 1, at + by))]?.focus();
}

function focusAnswer() {
  const question = document.activeElement.closest(".question") ?? all(".question")[0];
  question?.querySelector("textarea, button").focus();
}

const KEYS = new Map([
  ["j", ["Next item", () => step(1)]],
  ["k", ["Previous item", () => step(-1)]],
  ["a", ["Answer a question", focusAnswer]],
  ["/", ["Filter the tasks", () => all("input[type=search]")[0]?.focus()]],
  ["u", ["Up one level", () => all(".crumbs a").at(-1)?.click()]],
  ["r", ["Runs", () => (location.hash = "#/")]],
  ["i", ["Inbox", () => (location.hash = "#/inbox")]],
  ["n", ["Kick off a run", kickoff]],
  ["t", ["Light or dark", switchTheme]],
  ["?", ["These keys", showKeys]],
]);

export function showKeys() {
  const rows = [
    ...[...KEYS].map(([key, [meaning]]) => [key, meaning]),
    ["1–6", "Switch tab"],
    ["Ctrl Enter", "Send what you typed"],
    ["Esc", "Leave a field or a dialog"],
  ];
  const row = ([key, meaning]) => [h("dt", h("kbd", key)), h("dd", meaning)];
  ask({ title: "Keyboard", body: h("dl.keys", rows.map(row)) });
}

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || isAsking()) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.closest("[data-item], main").focus();
    return;
  }
  const tab = /^[1-9]$/.test(event.key) && all(".tabs a")[event.key - 1];
  const action = tab ? () => tab.click() : KEYS.get(event.key)?.[1];
  if (!action) return;
  event.preventDefault();
  action();
}
