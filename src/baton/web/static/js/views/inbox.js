// What needs the user, with the means to deal with it in place.

import { clearAndon, resume } from "../actions.js";
import { post, runPath } from "../api.js";
import { submitOnControlEnter, toast } from "../dialog.js";
import { h } from "../dom.js";
import { ago, capitalised } from "../format.js";
import { runLink, taskLink } from "../route.js";
import { choose, state } from "../state.js";
import { button, empty, icon, limited, section } from "./parts.js";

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
  return [h("header", h("h1", "Inbox")), needsSection(state.runs, { named: true }) || clear];
}

/** With `named`, each entry says which run it is from. `brief` leaves room for the rest of a page. */
export function needsSection(cards, options) {
  const all = needs(cards);
  const entries = limited("needs", all, (need) => entry(need, options), options.brief ? 3 : 30);
  return all.length > 0 && section("Needs you", all.length, h(".stack", entries));
}

function entry({ card, question, stalled }, { named, brief }) {
  const from = named && h("a.from", { href: runLink(card.slug) }, card.slug);
  if (question) return questionCard(question, { from, brief });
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

export function questionCard(question, { from, brief } = {}) {
  const { id, run, subject, task } = question;
  const key = `${run} ${id}`;
  const [heading, placeholder] = KINDS[question.kind] ?? KINDS.planner;
  const { busy, error } = state.page[key] ?? {};
  const group = question.kind === "setup" ? "failed" : "stuck";

  async function answer(text) {
    if (state.page[key]?.busy) return;
    choose({ [key]: { busy: true } });
    try {
      await post(runPath(run, "inbox", id, "answer"), { text });
      toast(`Answered ${id} of ${run}.`);
    } catch (refusal) {
      choose({ [key]: { error: refusal.message } });
    }
  }
  const onsubmit = (event) => {
    event.preventDefault();
    answer(event.target.elements.text.value);
  };
  const choice = (word) => {
    // Guidance that has been typed goes with a retry.
    const typed = (event) => word === "retry" && event.target.form.elements.text?.value.trim();
    const onclick = (event) => answer(typed(event) || word);
    return h("button", { type: "button", disabled: busy, onclick }, capitalised(word));
  };

  const about = task ? h("a", { href: taskLink(run, task) }, subject) : subject;
  const title = /^[a-z]/.test(heading) ? [about || "The plan", ` ${heading}`] : heading;
  return h(
    `article.need.question.${group}`,
    { key, tabindex: -1, "data-item": true },
    h(
      "header",
      icon(group),
      h("strong", title),
      from,
      h("time", `${id} · ${ago(question.askedAt)}`),
    ),
    wording(question, { brief }),
    h(
      "form",
      { onsubmit, onkeydown: submitOnControlEnter },
      placeholder && [
        h("textarea", {
          name: "text",
          rows: 1,
          required: true,
          placeholder,
          "aria-label": "Answer",
        }),
        h("button.primary", { disabled: busy }, "Answer"),
      ],
      question.choices.map(choice),
    ),
    error && h("p.error", { role: "alert" }, error),
  );
}

/** A decision's text less what the heading and the buttons already say. */
function wording({ kind, subject, question }, { brief }) {
  if (kind !== "decision") return h("p", question);
  const text = question.replace(`${subject}: `, "").replace(/\n\nAnswer with guidance.*$/, "");
  const [cause, ...rest] = text.split("\n");
  const details = rest.join("\n").trim();
  return [
    h("p", cause),
    details && h("details", { open: !brief }, h("summary", "Details"), h("pre", details)),
  ];
}
