// One task or line: what it is doing, what it was told, what it said, and what the gates found.

import { runPath } from "../api.js";
import { cost, count, elapsed, joined, tokens } from "../format.js";
import { useResource } from "../resource.js";
import { runLink, taskLink } from "../route.js";
import { h } from "../view.js";
import { candidates } from "./candidates.js";
import { controls } from "./controls.js";
import { changes } from "./diff.js";
import { handoff, prose } from "./documents.js";
import { gates } from "./gates.js";
import { neighboursLink } from "./graph.js";
import { Needs, needs } from "./inbox.js";
import { whereItIs } from "./lines.js";
import {
  badge,
  crumbs,
  empty,
  fetched,
  goal,
  loaded,
  tabs,
  waitingNudges,
  worded,
} from "./parts.js";
import { transcript } from "./transcript.js";
import { timeTaken, turnNotice, turns } from "./turns.js";

const TABS = {
  transcript: "Transcript",
  candidates: "Candidates",
  handoff: "Handoff",
  diff: "Diff",
  gates: "Gates",
  prompt: "Prompt",
  turns: "Turns",
};
const TABS_OF_ONE_TURN = ["transcript", "handoff", "diff", "prompt"];

/** A line's name leads to its present round, or to the line alone if it has had none. */
export function TaskPage({ card, run, route }) {
  const line = Object.hasOwn(run.lines, route.key) && run.lines[route.key];
  const task = run.tasks.get(route.key) ?? run.tasks.get(line.task);
  const missing = () => empty("No such task", `${run.slug} has no task ${route.key}.`);
  return [
    crumbs(["Runs", "#/"], [run.slug, runLink(run.slug)]),
    task
      ? h(Task, { card, run, route, task })
      : line
        ? unstartedLine(card, run, route.key, line)
        : missing(),
  ];
}

function unstartedLine(card, run, name, line) {
  const isOwn = ({ question }) =>
    !question || (question.kind === "line" && question.subject === name);
  return [
    h(
      "header",
      h(".title", h("h1", name), badge(line), h(".actions", controls(run.slug, line.controls))),
      line.goal && goal(line.goal),
    ),
    h(`.line.${line.group}`, whereItIs(run, line)),
    waitingNudges(line),
    h(Needs, { all: needs([card]).filter(isOwn) }),
    empty("No round yet", "Its transcript, changes and gates appear here once one has begun."),
  ];
}

function Task({ card, run, route, task }) {
  // What a control would do depends on the other tasks too.
  const past = useResource(runPath(run.slug, "tasks", task.key), run);
  const present = task.line && run.lines[task.line]?.task;
  const line = present === task.key && run.lines[task.line];
  const tab = Object.hasOwn(TABS, route.tab) ? route.tab : "transcript";
  const { turn } = route.query;
  // The latest turn's diff is not the whole task's, so it gets the notice too.
  const oneTurn = TABS_OF_ONE_TURN.includes(tab) && (tab === "diff" || turn !== task.runId) && turn;
  const own = needs([card]).filter(({ question }) => !question || question.task === task.key);
  const labels = { ...TABS, ...(task.line && { turns: "Rounds" }) };
  if (!past.data?.candidates.length) delete labels.candidates;
  return [
    h(
      "header",
      h(
        ".title",
        h("h1", task.key),
        badge(line || task),
        !line &&
          !own.some((need) => need.question) &&
          task.why !== task.state &&
          h("span.why", worded(task.why)),
        h(
          ".actions",
          controls(run.slug, [...(line.controls ?? []), ...(past.data?.controls ?? [])]),
        ),
      ),
      goal((line && line.goal) || task.goal, !line && past.data?.goal),
    ),
    line && h(`.line.${line.group}`, whereItIs(run, line)),
    !line &&
      present &&
      h(
        "p.notice",
        `This is earlier work of the line ${task.line}. `,
        h("a", { href: taskLink(run.slug, present) }, "Go to its present round"),
      ),
    !line && past.data?.obstacle && h("p.notice", worded(past.data.obstacle)),
    facts(run, task, line, past.data),
    waitingNudges(line || task),
    h(Needs, { all: own }),
    tabs(labels, tab, (name) => taskLink(run.slug, task.key, name, turn)),
    h(
      ".view",
      { key: `view ${tab} ${oneTurn}` },
      oneTurn &&
        turnNotice(
          past.data?.turns.find(({ id }) => id === turn),
          taskLink(run.slug, task.key, tab),
        ),
      view(tab, run.slug, task, past, turn),
    ),
  ];
}

function view(tab, slug, task, past, turn) {
  const query = turn ? { turn } : { task: task.key };
  const text = (describe) =>
    fetched(`${runPath(slug, tab)}?${new URLSearchParams(query)}`, task, describe);
  switch (tab) {
    case "transcript":
      return transcript(slug, task, turn ?? task.runId);
    case "handoff":
      return text(handoff);
    case "diff":
      return changes(slug, query, task);
    case "gates":
      return loaded(past, (data) => gates(slug, task, data.evidence));
    case "prompt":
      return text(prose);
    case "candidates":
      return loaded(past, (data) => candidates(slug, data.candidates));
    case "turns":
      return loaded(past, (data) => turns(slug, task, data));
  }
}

/** A line's task is used again for each round, so a line shows the sum of its turns. */
function effort(task, line, { total, turns }) {
  if (line) {
    return (
      total?.turnCount > 0 && {
        Time: timeTaken(turns),
        Cost: cost(total),
        Turns: total.turnCount,
      }
    );
  }
  return {
    Time: elapsed(task),
    Cost: task.turns > 0 && joined(cost(task), tokens(task.tokens)),
    Turns: joined(task.turns, task.repairs && count(task.repairs, "repair")),
  };
}

function facts(run, task, line, past) {
  const link = (key) => h("a", { href: taskLink(run.slug, key) }, key);
  const all = {
    Role: task.role,
    Agent: joined(task.agent, task.model),
    Host: task.host,
    ...effort(task, line, past ?? {}),
    Branch: h("code", task.branch),
    "Depends on": task.dependsOn.length > 0 && task.dependsOn.map(link),
    Graph: !task.line && h("a", { href: neighboursLink(run.slug, task.key) }, "Its neighbours"),
    ...Object.fromEntries((past?.assurance ?? []).map(([who, said]) => [who, worded(said)])),
  };
  const known = Object.entries(all).filter(([, value]) => value);
  return h(
    "dl.about",
    known.map(([key, value]) => h("div", { key }, h("dt", key), h("dd", value))),
  );
}
