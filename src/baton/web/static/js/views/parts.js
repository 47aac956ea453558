// Small pieces that many views share.

import { capitalised, cost } from "../format.js";
import { chosen, draft } from "../memory.js";
import { useResource } from "../resource.js";
import { state } from "../state.js";
import { h, useState } from "../view.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5";
// Each group has its own shape, so that none is told by colour alone.
const ICONS = {
  stuck: "M8 2 1.5 13.5h13L8 2ZM8 6.5v3M8 11.5v.01",
  failed: `${RING}M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4`,
  moving: "M8 1.75A6.25 6.25 0 1 1 1.75 8",
  waiting: RING,
  done: `${RING}M5.3 8.2l1.9 1.9 3.5-3.9`,
  stopped: `${RING}M5.5 8h5`,
  runs: "M2.5 4h11M2.5 8h11M2.5 12h7",
  inbox: "M2 9l1.8-5.5h8.4L14 9v3.5H2V9Zh3.5l1 1.5h3l1-1.5H14",
  queue: "M6 4h7.5M6 8h7.5M6 12h7.5M2.5 4v.01M2.5 8v.01M2.5 12v.01",
  plus: "M8 3v10M3 8h10",
  theme: "M13.5 9.6A5.8 5.8 0 0 1 6.4 2.5a5.8 5.8 0 1 0 7.1 7.1Z",
  keys: "M1.5 4h13v8h-13zM4.5 6.8v.01M8 6.8v.01M11.5 6.8v.01M5 9.5h6",
};

export const icon = (name) =>
  h(
    `svg.icon.${name}`,
    { viewBox: "0 0 16 16", "aria-hidden": "true" },
    h("path", { d: ICONS[name] }),
  );

export const badge = ({ group, state }) =>
  h(`span.badge.${group}`, icon(group), capitalised(state));

/** A sentence in which commands are between backticks. */
export const worded = (text) =>
  text.split(/`([^`\n]+)`/).map((part, n) => (n % 2 ? h("code", part) : part));

/** A goal's first lines. If the `whole` is longer, it opens on a click. */
export const goal = (brief, whole, name = "goal") =>
  whole && whole.trim() !== brief.trim()
    ? fold(".whole-goal", name, false, h("summary", h("span.goal", brief)), h("p", whole))
    : h("p.goal", brief);

export const waitingNudges = ({ nudges }) =>
  nudges.length > 0 &&
  h(
    ".nudges",
    h("strong", "Waiting for its next turn"),
    nudges.map((text) => h("p", text)),
  );

/** Empty until something has been `spent`, and then never zero for unknown. */
export const costCell = (of, spent = true) =>
  h(
    of.costUsd == null ? "span.cost.unknown" : "span.cost",
    (spent || of.costUsd != null) && cost(of),
  );

export const button = (label, act, kind = "") => h(Button, { key: label, label, act, kind });

/** It takes no further press until what `act` returns has settled. */
function Button({ label, act, kind }) {
  const [busy, setBusy] = useState(false);
  async function onclick() {
    if (busy) return;
    setBusy(true);
    await act();
    setBusy(false);
  }
  return h(`button.${kind}`, { type: "button", "aria-disabled": busy, onclick }, label);
}

/** A search box. `chosen(name)` gives its text. */
export const searchField = (name, label) =>
  h("input.filter", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    ...draft(`${state.route.place} ${name}`),
  });

/** A `details` element that stays as the user left it. */
export function fold(selector, name, openAtFirst, ...content) {
  const [open, setOpen] = chosen(`fold ${name}`, openAtFirst);
  const ontoggle = ({ target }) => target.open !== open && setOpen(target.open);
  return h(`details${selector}`, { key: name, open, ontoggle }, ...content);
}

/** Each name beside its value. */
export const pairs = (facts) =>
  h(
    "dl.pairs",
    Object.entries(facts).map(([name, value]) => [h("dt", name), h("dd", worded(value))]),
  );

export const empty = (title, advice = "") =>
  h(".empty", h("strong", title), h("p", worded(advice)));

export const section = (title, number, ...content) =>
  h("section", { key: title }, h("h2", title, number > 0 && h("span.number", number)), content);

export const crumbs = (...links) =>
  h(
    "nav.crumbs",
    { "aria-label": "Up" },
    links.map(([label, href]) => h("a", { href }, label)),
  );

/** `labels` maps each tab's name to its label. */
export function tabs(labels, current, linkTo) {
  const tab = ([name, label]) =>
    h("a", { href: linkTo(name), "aria-current": name === current ? "page" : null }, label);
  return h("nav.tabs", { key: "tabs", "aria-label": "Views" }, Object.entries(labels).map(tab));
}

/** The first items of a long list, and a button for more. */
export function limited(name, items, describe, limit = 30) {
  const [shown, setShown] = chosen(`shown ${name}`, limit);
  const left = items.length - shown;
  const onclick = () => setShown(shown + Math.max(1000, limit));
  const label = `Show more (${left.toLocaleString("en")} left)`;
  return [
    items.slice(0, shown).map((item) => describe(item)),
    left > 0 && h("button.more", { key: " more", onclick }, label),
  ];
}

/** What a resource holds, once it does. */
export function loaded({ data, error }, describe) {
  if (error) return empty("Nothing to show", error);
  return data ? describe(data) : h(".loading", "Loading…");
}

/** What the API gives at `path`. It is asked again whenever `version` changes. */
export const fetched = (path, version, describe) => h(Fetched, { path, version, describe });

const Fetched = ({ path, version, describe }) => loaded(useResource(path, version), describe);

export function progress({ counts }) {
  const groups = ["done", "moving", "stuck", "failed", "stopped", "waiting"].filter(
    (group) => counts[group],
  );
  const label = groups.map((group) => `${counts[group]} ${group}`).join(", ") || "nothing planned";
  const share = (group) => h(`i.${group}`, { key: group, style: `flex-grow:${counts[group]}` });
  return h(".progress", { role: "img", "aria-label": label, title: label }, groups.map(share));
}

export function doneOf({ counts, shape }) {
  const all = Object.values(counts).reduce((sum, number) => sum + number, 0);
  const noun = `${shape === "board" ? "line" : "task"}${all === 1 ? "" : "s"}`;
  return all ? `${counts.done ?? 0} of ${all.toLocaleString("en")} ${noun} done` : "No plan yet";
}
