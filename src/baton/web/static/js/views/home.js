// Every run of the repository.

import { dated, elapsed } from "../format.js";
import { kickoff } from "../kickoff.js";
import { runLink } from "../route.js";
import { state } from "../state.js";
import { h } from "../view.js";
import { answers } from "./answers.js";
import { allNeeds, needs, needsSection } from "./inbox.js";
import { badge, button, costCell, doneOf, icon, limited, progress, section } from "./parts.js";
import { queueSection } from "./queue.js";
import { taskRow } from "./tasks.js";

const URGENCY = { failed: 0, stuck: 0, moving: 1, waiting: 2, stopped: 3, done: 3 };

export function byUrgency(cards) {
  const rank = (card) => (needs([card]).length ? 0 : URGENCY[card.group]);
  return cards.toSorted((a, b) => rank(a) - rank(b) || b.startedAt - a.startedAt);
}

export function homePage() {
  const cards = byUrgency(state.runs);
  const unreadable = Object.entries(state.unreadable);
  const waiting = allNeeds();
  if (!cards.length && !unreadable.length && !waiting.length) return welcome();
  const moving = cards.flatMap(({ slug, moving }) => moving.map((task) => ({ slug, task })));
  const movingRow = ({ slug, task }) => taskRow(slug, task, { named: true });
  return [
    h("header", h("h1", state.project)),
    answers(cards, waiting),
    needsSection(waiting, { named: true, brief: true }),
    moving.length > 0 &&
      section("Moving", moving.length, h(".list", limited("moving", moving, movingRow, 8))),
    queueSection(),
    cards.length + unreadable.length > 0 &&
      section(
        "Runs",
        cards.length + unreadable.length,
        h(".list", unreadable.map(unreadableRow), limited("runs", cards, runRow)),
      ),
  ];
}

const runRow = (card) =>
  h(
    "a.row.run",
    { key: card.slug, href: runLink(card.slug), "data-item": true },
    h(
      ".what",
      h("div", h("strong", card.slug), h("time", dated(card.finishedAt ?? card.startedAt))),
      h("span", card.title),
    ),
    badge(card),
    h(".how-far", progress(card), h("small", doneOf(card))),
    h("span.time", elapsed(card)),
    costCell(card, card.turns > 0),
  );

const unreadableRow = ([slug, why]) =>
  h(".row.unreadable", { key: slug }, icon("failed"), h("strong", slug), `Cannot be read: ${why}`);

const welcome = () =>
  h(
    ".welcome",
    h("img", { src: "icon.svg", alt: "", width: 48, height: 48 }),
    h("h1", `No runs in ${state.project} yet`),
    h(
      "p",
      "Give Baton one goal. A planner splits it among agents, and you get one checked branch.",
    ),
    button("Kick off a run", kickoff, "primary"),
    h("small", "or, in a terminal: ", h("code", 'baton kickoff "your goal"')),
  );
