// One run: its standing, and a tab for each way of looking at it.

import { runPath } from "../api.js";
import { toast } from "../dialog.js";
import { capitalised, clock, date, dated, elapsed } from "../format.js";
import { runLink } from "../route.js";
import { h } from "../view.js";
import { answers } from "./answers.js";
import { controls } from "./controls.js";
import { graph } from "./graph.js";
import { needs, needsSection } from "./inbox.js";
import { landed } from "./landed.js";
import { lines } from "./lines.js";
import * as parts from "./parts.js";
import { review } from "./review.js";
import { taskList } from "./tasks.js";
import { timeline } from "./timeline.js";

const VIEWS = { lines, tasks: taskList, graph, timeline, review, changes: landed, log };
const SHARED_TABS = { timeline: "Timeline", review: "Review", changes: "Changes", log: "Log" };
const TABS = {
  tree: { tasks: "Tasks", graph: "Graph", ...SHARED_TABS },
  board: { lines: "Lines", tasks: "Tasks", graph: "Graph", ...SHARED_TABS },
};

export function RunPage({ card, run, route }) {
  const names = Object.keys(TABS[run.shape]);
  const tab = names.includes(route.tab) ? route.tab : names[0];
  return [
    parts.crumbs(["Runs", "#/"]),
    header(card, run),
    answers([card], needs([card])),
    card.outcome && outcome(card.outcome),
    needsSection(needs([card]), { brief: true }),
    parts.tabs(TABS[run.shape], tab, (name) => runLink(run.slug, name)),
    h(".view", { key: `view ${tab}` }, VIEWS[tab](run)),
  ];
}

const header = (card, run) =>
  h(
    "header",
    h(
      ".title",
      h("h1", run.slug),
      parts.badge(card),
      h(".actions", controls(run.slug, card.controls)),
    ),
    parts.goal(
      card.title,
      run.goal.includes(card.title) && !card.title.endsWith("…") ? null : run.goal,
    ),
    h(
      ".facts",
      h("span.how-far", parts.progress(card), parts.doneOf(card)),
      h("span", `Started ${dated(card.startedAt)}`),
      card.finishedAt &&
        h("span", `${card.outcome ? "Ended" : "Waiting since"} ${dated(card.finishedAt)}`),
      h("span", elapsed(card)),
      h(run.check == null ? "span.unchecked" : "span", parts.worded(card.checked)),
    ),
  );

/** Where the result is now, and what can be done with it. */
function outcome({ group, text, steps, exceptions }) {
  const copy = (command) => navigator.clipboard.writeText(command).then(() => toast("Copied."));
  const step = ({ text, command }) =>
    h(
      ".step",
      { key: command ?? text },
      h("span", text),
      command && [h("code", command), parts.button("Copy", () => copy(command))],
    );
  return h(
    `article.need.outcome.${group}`,
    { "aria-label": "Result" },
    h("header", parts.icon(group), h("strong", capitalised(text))),
    exceptions.map((each) => h("p", each)),
    steps.map(step),
  );
}

function log(run) {
  const entry = ({ seq, at, message }) =>
    h(".entry", { key: seq }, h("time", clock(at)), h("p", parts.worded(message)));
  const day = ([name, entries]) =>
    parts.section(name, 0, h(".list.log", parts.limited(`log ${name}`, entries, entry, 200)));
  return parts.fetched(runPath(run.slug, "log"), run, (entries) =>
    entries.length
      ? parts.limited("days", [...Map.groupBy(entries.toReversed(), ({ at }) => date(at))], day, 7)
      : parts.empty("Nothing to note", "Repairs, failures, questions and answers are logged here."),
  );
}
