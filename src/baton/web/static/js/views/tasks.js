// A run's tasks as a list, with the most pressing first.

import { duration, elapsed, joined, now, plain } from "../format.js";
import { chosen } from "../memory.js";
import { taskLink } from "../route.js";
import { state } from "../state.js";
import { h, memo } from "../view.js";
import { costCell, empty, icon, limited, searchField, section, worded } from "./parts.js";

const GROUPS = {
  failed: "Failed",
  stuck: "Needs attention",
  moving: "Moving",
  waiting: "Waiting",
  done: "Done",
  stopped: "Stopped",
};
const QUIET_SECONDS = 120;

function matching(run, search) {
  const wanted = search.trim().toLowerCase();
  const about = (task) => joined(task.key, task.goal, task.outcome, task.agent, task.host);
  return [...run.tasks.values()].filter(
    (task) => !wanted || about(task).toLowerCase().includes(wanted),
  );
}

export function taskList(run) {
  const [filter] = chosen("filter", "");
  const tasks = matching(run, filter);
  const groups = Object.entries(GROUPS).map(([group, title]) => {
    const members = tasks.filter((task) => task.group === group);
    if (group === "done") members.sort((a, b) => b.finishedAt - a.finishedAt);
    const rows = limited(group, members, (task) => taskRow(run.slug, task), 40);
    return members.length > 0 && section(title, members.length, h(".list", rows));
  });
  return [
    searchField("filter", "Filter tasks"),
    tasks.length ? groups : empty("No tasks", filter ? "None matches the filter." : ""),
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
  h(Row, {
    key: `${slug} ${task.key}`,
    task,
    slug,
    named,
    doing: doing(task),
    time: elapsed(task),
  });

const Row = memo(({ task, slug, named, doing, time }) =>
  h(
    `a.row.task.${task.group}`,
    { href: taskLink(slug, task.key), "data-item": true },
    icon(task.group),
    h(
      ".name",
      h("strong", task.key),
      h("small", named ? slug : task.role !== "worker" && task.role),
    ),
    h("span.doing", { title: doing }, task.turnStartedAt ? doing : worded(doing)),
    h("span.agent", joined(task.agent, task.host)),
    h("span.time", time),
    costCell(task, task.turns > 0),
  ),
);
