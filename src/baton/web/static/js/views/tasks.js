// A run's tasks as a list, with the most pressing first.

import { h, remembered } from "../dom.js";
import { cost, duration, elapsed, joined, now, plain } from "../format.js";
import { taskLink } from "../route.js";
import { choose, state } from "../state.js";
import { empty, icon, limited, section } from "./parts.js";

const GROUPS = {
  stuck: "Stuck",
  moving: "Moving",
  waiting: "Waiting",
  done: "Done",
  stopped: "Stopped",
};
const QUIET_SECONDS = 120;

export function taskList(run) {
  const filter = (state.page.filter ?? "").trim().toLowerCase();
  const matches = (task) =>
    joined(task.key, task.goal, task.outcome, task.agent, task.host)
      .toLowerCase()
      .includes(filter);
  const tasks = [...run.tasks.values()].filter((task) => !filter || matches(task));
  const groups = Object.entries(GROUPS).map(([group, title]) => {
    const members = tasks.filter((task) => task.group === group);
    if (group === "done") members.sort((a, b) => b.finishedAt - a.finishedAt);
    const rows = limited(group, members, (task) => taskRow(run.slug, task), 40);
    return members.length > 0 && section(title, members.length, h(".list", rows));
  });
  return [
    h("input.filter", {
      type: "search",
      value: state.page.filter,
      placeholder: "Filter tasks",
      "aria-label": "Filter tasks",
      oninput: (event) => choose({ filter: event.target.value }),
    }),
    tasks.length ? groups : empty("No tasks", filter && "None matches the filter."),
  ];
}

/** What a task's agent is doing now, or else what the task is waiting for or came to. */
export function doing(task) {
  const activity = task.turnStartedAt && state.activity[task.runId];
  if (!activity) return task.outcome;
  const quiet = now() - activity.at;
  return joined(quiet > QUIET_SECONDS && `quiet for ${duration(quiet)}`, plain(activity.text));
}

export const taskRow = (slug, task, { named = false } = {}) =>
  row(task, slug, named, doing(task), elapsed(task));

const row = remembered((task, slug, named, doing, time) =>
  h(
    `a.row.task.${task.group}`,
    { key: `${slug} ${task.key}`, href: taskLink(slug, task.key), "data-item": true },
    icon(task.group),
    h(
      ".name",
      h("strong", task.key),
      h("small", named ? slug : task.role !== "worker" && task.role),
    ),
    h("span.doing", { title: doing }, doing),
    h("span.agent", joined(task.agent, task.host)),
    h("span.time", time),
    task.costUsd == null
      ? h("span.cost.unknown", task.turns > 0 && cost(task))
      : h("span.cost", cost(task)),
  ),
);
