// One task: what it is doing, what it was told, what it said, and what the gates found.

import { onTask } from "../actions.js";
import { runPath } from "../api.js";
import { capitalised, cost, count, elapsed, joined, tokens } from "../format.js";
import { useResource } from "../resource.js";
import { runLink, taskLink } from "../route.js";
import { h } from "../view.js";
import { diff, prose } from "./documents.js";
import { gates } from "./gates.js";
import { neighboursLink } from "./graph.js";
import { Needs } from "./inbox.js";
import { badge, button, crumbs, empty, fetched, loaded, tabs } from "./parts.js";
import { transcript } from "./transcript.js";
import { earlierTurnNotice, turns } from "./turns.js";

const TABS = {
  transcript: "Transcript",
  handoff: "Handoff",
  diff: "Diff",
  gates: "Gates",
  prompt: "Prompt",
  turns: "Turns",
};
const TABS_OF_ONE_TURN = ["transcript", "handoff", "prompt"];

export function TaskPage({ run, route }) {
  const trail = crumbs(["Runs", "#/"], [run.slug, runLink(run.slug)]);
  const task = run.tasks.get(route.key);
  const past = useResource(runPath(run.slug, "tasks", route.key), task);
  const { turn } = route.query;
  if (!task) return [trail, empty("No such task", `${run.slug} has no task ${route.key}.`)];
  const tab = Object.hasOwn(TABS, route.tab) ? route.tab : "transcript";
  const earlier = TABS_OF_ONE_TURN.includes(tab) && turn !== task.runId && turn;
  const asked = run.inbox.filter((question) => question.task === task.key);
  return [
    trail,
    header(run.slug, task, asked.length > 0),
    facts(run, task, past.data?.turns ?? []),
    h(Needs, { all: asked.map((question) => ({ question })) }),
    tabs(TABS, tab, (name) => taskLink(run.slug, task.key, name, turn)),
    h(
      ".view",
      { key: `view ${tab} ${earlier}` },
      earlier && earlierTurnNotice(past.data?.turns, earlier, taskLink(run.slug, task.key, tab)),
      view(tab, run.slug, task, past, turn),
    ),
  ];
}

function view(tab, slug, task, past, turn) {
  const text = (query, describe) =>
    fetched(`${runPath(slug, tab)}?${new URLSearchParams(query)}`, task, describe);
  switch (tab) {
    case "transcript":
      return transcript(slug, task, turn ?? task.runId);
    case "gates":
      return loaded(past, (data) => gates(data.evidence));
    case "turns":
      return loaded(past, (data) => turns(slug, task, data.turns));
    case "diff":
      return text({ task: task.key }, (data) => diff(data) || empty("No change"));
    default:
      return text(turn ? { turn } : { task: task.key }, prose);
  }
}

function header(slug, task, asked) {
  const action = (name) => button(capitalised(name), () => onTask[name](slug, task.key));
  return h(
    "header",
    h(
      ".title",
      h("h1", task.key),
      badge(task.group, capitalised(task.phase)),
      !asked && h("span.why", task.why),
      h(".actions", task.actions.map(action)),
    ),
    h("p.goal", task.goal),
  );
}

/** What Baton ran, what verifiers found and what is only claimed, each under its own heading. */
function assurance({ commandsPassed, statements }) {
  const words = ({ by, task, verification, overruled, outdated }) =>
    joined(
      verification,
      by === "verifier" && `by ${task}`,
      outdated && "on earlier work",
      overruled && "overruled",
    );
  const saidBy = (source) =>
    statements
      .filter(({ by }) => by === source)
      .map(words)
      .join("; ");
  return {
    "Baton saw pass": commandsPassed.length > 0 && h("code", joined(...commandsPassed)),
    "Verifier found": saidBy("verifier"),
    "Author claims": saidBy("author"),
    "Imported, source unknown": saidBy("imported"),
  };
}

function facts(run, task, turns) {
  const uncountedTurns = turns.filter((turn) => turn.costUsd == null).length;
  const link = (key) => h("a", { href: taskLink(run.slug, key) }, key);
  const repairs = task.repairs && count(task.repairs, "repair");
  const all = {
    Role: task.role,
    Agent: joined(task.agent, task.model),
    Host: task.host,
    Time: elapsed(task),
    Cost: task.turns > 0 && joined(cost({ ...task, uncountedTurns }), tokens(task.tokens)),
    Turns: joined(task.turns, repairs),
    Branch: h("code", task.branch),
    "Depends on": task.dependsOn.length > 0 && task.dependsOn.map(link),
    Graph: h("a", { href: neighboursLink(run.slug, task.key) }, "Its neighbours"),
    ...assurance(task),
  };
  const known = Object.entries(all).filter(([, value]) => value);
  return h(
    "dl.about",
    known.map(([key, value]) => h("div", { key }, h("dt", key), h("dd", value))),
  );
}
