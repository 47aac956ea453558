// What needs the user, with the means to deal with it in place.

import { clearAndon, resume } from "../actions.js";
import { post, runPath } from "../api.js";
import { ask, submitOnControlEnter, toast } from "../dialog.js";
import { ago, capitalised } from "../format.js";
import { draft, kept, memory } from "../memory.js";
import { runLink, taskLink } from "../route.js";
import { focusPage } from "../scrolling.js";
import { state } from "../state.js";
import { h, useRef, useState } from "../view.js";
import { button, empty, fold, icon, limited, section } from "./parts.js";

// For each kind of question: its heading, and a hint for the answer if it takes words.
const KINDS = {
  decision: ["needs a decision", "Guidance for another try"],
  planner: ["asks", "Your answer"],
  line: ["is waiting for you", "Your answer, for its next round"],
  limit: ["has been reached", "A higher number"],
  agent: ["cannot work"],
  pause: ["is rate-limited"],
  red: ["The check fails", "Guidance for the worker that will mend it"],
  branch: ["The branch is held up"],
  setup: ["The run cannot start"],
};

/** Questions, raised Andons, and runs that have work left but no engine. */
export const needs = (cards) =>
  cards.flatMap((card) => [
    ...(card.stalled ? [{ card, stalled: true }] : []),
    ...(card.andon && !["done", "cancelled"].includes(card.status) ? [{ card, andon: true }] : []),
    ...card.inbox.map((question) => ({ card, question })),
  ]);

export function inboxPage() {
  const clear = empty("Nothing needs you", "Questions from planners, lines and gates arrive here.");
  return [h("header", h("h1", "Inbox")), needsSection(state.runs, { named: true, clear })];
}

export const needsSection = (cards, options) => h(Needs, { all: needs(cards), ...options });

const keyOf = ({ card, question, stalled }) =>
  question
    ? `answer ${question.run} ${question.id} ${question.askedAt}`
    : `${card.slug} ${stalled}`;

/**
 * Cards keep the order in which they came, so a new one moves none. A card with a draft stays until
 * the draft is sent or discarded, even if its question has gone.
 *
 * With `named`, each says which run it is from. `brief` leaves room for the rest of a page.
 */
export function Needs({ all, named, brief, clear }) {
  const shown = useRef(new Map()).current;
  const open = new Map(all.map((need) => [keyOf(need), need]));
  for (const key of shown.keys()) if (!open.has(key) && !memory.has(key)) shown.delete(key);
  for (const [key, need] of open) shown.set(key, need);
  if (!shown.size) return clear;
  const card = ([key, need]) => {
    const slug = need.question?.run ?? need.card.slug;
    const from = named && h("a.from", { href: runLink(slug) }, slug);
    return need.question
      ? h(Question, { key, name: key, question: need.question, gone: !open.has(key), from, brief })
      : hold(need, from);
  };
  const lastDraft = [...shown.keys()].findLastIndex((key) => memory.has(key));
  const limit = Math.max(brief ? 3 : 30, lastDraft + 1);
  return section("Needs you", open.size, h(".stack", limited("needs", [...shown], card, limit)));
}

function hold({ card, stalled }, from) {
  const [group, title, text, action] = stalled
    ? [
        "stuck",
        "No engine is driving this run",
        "No new turn starts until it is resumed.",
        "Resume",
      ]
    : ["failed", "The Andon is raised", card.andon, "Clear the Andon"];
  return h(
    `article.need.hold.${group}`,
    { key: `${card.slug} ${action}`, tabindex: -1, "data-item": true },
    h("div", h("header", icon(group), h("strong", title), from), h("p", text)),
    button(action, () => (stalled ? resume : clearAndon)(card.slug), "primary"),
  );
}

// The answers that land or discard work, and what each does.
const CONFIRMED = {
  accept: "Its work lands as it is, over its gates. The landing check must still pass.",
  drop: "Its work does not land, and tasks that depend on it cannot start.",
};

function Question({ name, question, gone, from, brief }) {
  const { id, run, subject, task } = question;
  const [heading, placeholder] = KINDS[question.kind] ?? KINDS.planner;
  const [{ busy, error }, setOutcome] = useState({});
  const [typed, setTyped] = kept(name, "");
  const group = gone ? "stopped" : question.kind === "setup" ? "failed" : "stuck";

  async function send(text) {
    await post(runPath(run, "inbox", id, "answer"), { text });
    toast(`Answered ${id} of ${run}.`);
    if (document.activeElement.dataset.draft === name) focusPage();
    setTyped();
  }
  function answer(text) {
    if (busy || gone) return;
    setOutcome({ busy: true });
    send(text).then(
      () => setOutcome({}),
      (refusal) => setOutcome({ error: refusal.message }),
    );
  }
  const onsubmit = (event) => {
    event.preventDefault();
    answer(typed);
  };
  const choice = (word) => {
    const verb = capitalised(word);
    const confirm = () =>
      ask({
        title: `${verb} ${subject} of ${run}?`,
        body: h("p", CONFIRMED[word]),
        verb,
        danger: word === "drop",
        submit: () => send(word),
      });
    // Guidance that has been typed goes with a retry.
    const onclick = word in CONFIRMED ? confirm : () => answer(typed.trim() || word);
    return h("button", { key: word, type: "button", disabled: busy, onclick }, verb);
  };

  const about = task ? h("a", { href: taskLink(run, task) }, subject) : subject;
  const title = /^[a-z]/.test(heading) ? [about || "The plan", ` ${heading}`] : heading;
  return h(
    `article.need.question.${group}`,
    { tabindex: -1, "data-item": true },
    h(
      "header",
      icon(group),
      h("strong", title),
      from,
      h("time", `${id} · ${ago(question.askedAt)}`),
    ),
    wording(question, name, { brief }),
    h(
      "form",
      { onsubmit, onkeydown: submitOnControlEnter },
      placeholder &&
        h("textarea", {
          ...draft(name),
          rows: 1,
          required: true,
          placeholder,
          "aria-label": "Answer",
        }),
      gone && !busy
        ? button("Discard my draft", () => setTyped())
        : [
            placeholder && h("button.primary", { disabled: busy }, "Answer"),
            question.choices.map(choice),
          ],
    ),
    gone &&
      !busy &&
      h("p.why", { role: "status" }, "This has been answered elsewhere, or withdrawn."),
    error && h("p.error", { role: "alert" }, error),
  );
}

/** A decision's text less what the heading and the buttons already say. */
function wording({ kind, subject, question }, name, { brief }) {
  if (kind !== "decision") return h("p", question);
  const text = question.replace(`${subject}: `, "").replace(/\n\nAnswer with guidance.*$/, "");
  const [cause, ...rest] = text.split("\n");
  const details = rest.join("\n").trim();
  return [
    h("p", cause),
    details && fold("", name, !brief, h("summary", "Details"), h("pre", details)),
  ];
}
