// What needs the user, with the means to deal with it in place.

import { post, runPath } from "../api.js";
import { submitOnControlEnter, toast } from "../dialog.js";
import { ago } from "../format.js";
import { draft, kept, memory } from "../memory.js";
import { runLink, taskLink } from "../route.js";
import { focusPage } from "../scrolling.js";
import { state } from "../state.js";
import { h, useRef, useState } from "../view.js";
import { action, control } from "./controls.js";
import { draftOutline } from "./draft.js";
import { button, empty, fold, icon, limited, section, worded } from "./parts.js";

/** Questions, and whatever holds a whole run up. */
export const needs = (cards) =>
  cards.flatMap(({ slug, holds, inbox }) => [
    ...holds.map((hold) => ({ key: `${slug} ${hold.title}`, slug, hold })),
    ...inbox.map((question) => ({
      key: `answer ${slug} ${question.id} ${question.askedAt}`,
      slug,
      question,
    })),
  ]);

/** Those of every run, and of the queue. */
export const allNeeds = () => [
  ...needs(state.runs ?? []),
  ...state.heldGoals.map((goal) => ({ key: `goal ${goal.id}`, goal })),
];

export function inboxPage() {
  const clear = empty("Nothing needs you", "Questions from planners, lines and gates arrive here.");
  return [h("header", h("h1", "Inbox")), needsSection(allNeeds(), { named: true, clear })];
}

export const needsSection = (all, options) => h(Needs, { all, ...options });

/**
 * Cards keep the order in which they came, so a new one moves none. A card with a draft stays until
 * the draft is sent or discarded, even if its question has gone.
 *
 * With `named`, each says which run it is from. `brief` leaves room for the rest of a page.
 */
export function Needs({ all, named, brief, clear }) {
  const shown = useRef(new Map()).current;
  const open = new Set(all.map((need) => need.key));
  for (const key of shown.keys()) if (!open.has(key) && !memory.has(key)) shown.delete(key);
  const askedAt = (need) => need.question?.askedAt ?? 0;
  for (const need of all.toSorted((a, b) => askedAt(a) - askedAt(b))) shown.set(need.key, need);
  if (!shown.size) return clear;
  const card = ({ key, slug, question, hold, goal }) => {
    if (goal) return goalCard(key, goal);
    const from = named && h("a.from", { href: runLink(slug) }, slug);
    return question
      ? h(Question, { key, name: key, question, gone: !open.has(key), from, brief })
      : holdCard(key, hold, from, control(slug, hold.control, { kind: "primary" }));
  };
  const lastDraft = [...shown.keys()].findLastIndex((key) => memory.has(key));
  const limit = Math.max(brief ? 3 : 30, lastDraft + 1);
  return section(
    "Needs you",
    open.size,
    h(".stack", limited("needs", [...shown.values()], card, limit)),
  );
}

const goalCard = (key, { id, title, problem }) =>
  holdCard(
    key,
    { group: "failed", title: `The queued goal ${id} cannot start`, text: `${title}\n${problem}` },
    null,
    h("a.button", { href: "#/queue" }, "Open the queue"),
  );

const holdCard = (key, hold, from, remedy) =>
  h(
    `article.need.hold.${hold.group}`,
    { key, tabindex: -1, "data-item": true },
    h(
      "div",
      h("header", icon(hold.group), h("strong", hold.title), from),
      h("p", worded(hold.text)),
    ),
    remedy,
  );

function Question({ name, question, gone, from, brief }) {
  const { id, run, hint, details } = question;
  const [{ busy, error }, setOutcome] = useState({});
  const [typed, setTyped] = kept(name, "");
  const group = gone ? "stopped" : "stuck";
  // A word such as "accept" is no guidance. It does what its button does, and asks first likewise.
  const word = typed
    .trim()
    .toLowerCase()
    .replace(/[.!]+$/, "");
  const meant = question.answers.find((offer) => offer.text === word);

  function done() {
    if (document.activeElement.dataset.draft === name) focusPage();
    setTyped();
  }
  async function onsubmit(event) {
    event.preventDefault();
    if (busy || gone) return;
    if (meant?.confirm) return action(run, meant, { body: { text: meant.text }, done })();
    setOutcome({ busy: true });
    try {
      toast((await post(runPath(run, "inbox", id, "answer"), { text: typed })).said);
      done();
      setOutcome({});
    } catch (refusal) {
      setOutcome({ error: refusal.message });
    }
  }
  const answer = (offer) => {
    // Guidance that has been typed goes with a retry.
    const text = (offer.text === "retry" && !meant && typed.trim()) || offer.text;
    return control(run, offer, { body: { text }, done });
  };

  const orphaned = gone && !busy;
  return h(
    `article.need.question.${group}`,
    { tabindex: -1, "data-item": true },
    h(
      "header",
      icon(group),
      h("strong", title(question)),
      from,
      h("time", `${id} · ${ago(question.askedAt)}`),
    ),
    h("p", worded(question.lead)),
    question.kind === "plan"
      ? fold("", name, true, h("summary", "The plan"), draftOutline(question))
      : details && fold("", name, !brief, h("summary", "Details"), h("pre", details)),
    h(
      "form",
      { onsubmit, onkeydown: submitOnControlEnter },
      hint &&
        h("textarea", {
          ...draft(name),
          rows: 1,
          required: true,
          placeholder: hint,
          "aria-label": "Answer",
        }),
      orphaned
        ? button("Discard my draft", () => setTyped())
        : [
            hint && h("button.primary", { disabled: busy, title: question.consequence }, "Answer"),
            question.answers.map(answer),
          ],
    ),
    orphaned && h("p.why", { role: "status" }, "This has been answered elsewhere, or withdrawn."),
    error && h("p.error", { role: "alert" }, error),
  );
}

function title({ title, subject, run, task }) {
  if (!task) return title;
  const linked = title.startsWith(subject) ? subject : title;
  return [h("a", { href: taskLink(run, task) }, linked), title.slice(linked.length)];
}
