// One run: its standing, and a tab for each way of looking at it.

import { kill, raiseAndon } from "../actions.js";
import { runPath } from "../api.js";
import { toast } from "../dialog.js";
import { clock, elapsed } from "../format.js";
import { runLink } from "../route.js";
import { h } from "../view.js";
import { answers } from "./answers.js";
import { diff } from "./documents.js";
import { graph } from "./graph.js";
import { needsSection } from "./inbox.js";
import { lines } from "./lines.js";
import * as parts from "./parts.js";
import { taskList } from "./tasks.js";
import { timeline } from "./timeline.js";

const VIEWS = { lines, tasks: taskList, graph, timeline, changes, log };
const SHARED_TABS = { timeline: "Timeline", changes: "Changes", log: "Log" };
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
    answers([card]),
    run.status === "done" && run.tip !== run.base && result(run),
    needsSection([card], { brief: true }),
    parts.tabs(TABS[run.shape], tab, (name) => runLink(run.slug, name)),
    h(".view", { key: `view ${tab}` }, VIEWS[tab](run)),
  ];
}

function header(card, run) {
  const over = ["done", "cancelled"].includes(run.status);
  return h(
    "header",
    h(
      ".title",
      h("h1", run.slug),
      parts.badge(...parts.standing(card)),
      h(
        ".actions",
        !over && !run.andon && parts.button("Pull the Andon", () => raiseAndon(run.slug)),
        !over && parts.button("Stop", () => kill(run.slug)),
      ),
    ),
    h("p.goal", { title: run.goal }, card.title),
    h(
      ".facts",
      h("span.how-far", parts.progress(card), parts.doneOf(card)),
      h("span", elapsed(card)),
      h("code", run.branch),
      checked(run),
    ),
  );
}

function checked({ check, checkPasses }) {
  if (check == null) return h("span.unchecked", "UNCHECKED: no check is set");
  return h("span", h("code", check), checkPasses ? " passes" : " has not passed");
}

function result(run) {
  const command = `git merge ${run.mergeRef}`;
  const copy = () => navigator.clipboard.writeText(command).then(() => toast("Copied."));
  const exceptions = [...run.tasks.values()].flatMap((task) => {
    const what = task.overruled ?? (task.phase === "dropped" && task.why);
    return what ? [h("p", `${task.key}: ${what}`)] : [];
  });
  return h(
    "article.need.hold.done",
    h(
      "div",
      h("header", parts.icon("done"), h("strong", "The result is ready"), h("code", command)),
      exceptions,
    ),
    parts.button("Copy", copy),
  );
}

function changes(run) {
  const nothing = parts.empty("Nothing has landed yet", `Landed work goes to ${run.branch}.`);
  return parts.fetched(runPath(run.slug, "diff"), run.tip, (data) => diff(data) || nothing);
}

function log(run) {
  const entry = ({ seq, at, message }) =>
    h(".entry", { key: seq }, h("time", clock(at)), h("p", message));
  return parts.fetched(runPath(run.slug, "log"), run, (entries) =>
    entries.length
      ? h(".list.log", parts.limited("log", entries.toReversed(), entry, 200))
      : parts.empty("Nothing to note", "Repairs, failures, questions and answers are logged here."),
  );
}
