// A board's lines, each as a track with its present node.

import { onLine, onTask } from "../actions.js";
import { capitalised, joined } from "../format.js";
import { taskLink } from "../route.js";
import { reveal } from "../scrolling.js";
import { h, useLayoutEffect, useRef } from "../view.js";
import { badge, button, empty } from "./parts.js";
import { doing } from "./tasks.js";

export function lines(run) {
  const all = Object.entries(run.lines);
  if (!all.length)
    return empty("No lines yet", "They appear once the planner has drafted the board.");
  return h(
    ".stack",
    all.map(([name, line]) => lineCard(run, name, line)),
  );
}

function lineCard(run, name, line) {
  const task = run.tasks.get(line.task);
  const status = line.status === "need_user" ? "Needs you" : capitalised(line.status);
  const href = task && taskLink(run.slug, task.key);
  return h(
    `article.line.${line.group}`,
    { key: name, "aria-label": name },
    h(
      ".title",
      h("h3", task ? h("a", { href, "data-item": true }, name) : name),
      badge(line.group, status),
      h(".actions", controls(run.slug, name, line)),
    ),
    line.goal && h("p.goal", line.goal),
    h(Track, { line }),
    h(
      "p.doing",
      joined(line.round && `Round ${line.round}`, task?.turnStartedAt ? doing(task) : line.why),
    ),
  );
}

function controls(slug, name, line) {
  const open = line.status !== "done";
  return [
    open && button("Nudge", () => onTask.nudge(slug, name)),
    open && line.status !== "paused" && button("Pause", () => onLine.pause(slug, name)),
    line.status === "paused" && button("Resume", () => onLine.resume(slug, name), "primary"),
    button("Move", () => onLine.goto(slug, name, line.nodes)),
    open && button("Close", () => onLine.stop(slug, name)),
  ];
}

/** However long the line is, its present node stays in sight. */
function Track({ line }) {
  const ref = useRef();
  useLayoutEffect(() => {
    const track = ref.current;
    const resizing = new ResizeObserver(() => reveal(track, track.querySelector(".current")));
    resizing.observe(track);
    return () => resizing.disconnect();
  }, [line.current_node]);
  return h(
    "ol.track",
    { ref },
    line.track.map((node, position) => stop(line, node, position)),
  );
}

function stop(line, node, position) {
  const current = node.name === line.current_node && line.status !== "done";
  const at = line.track.findIndex((each) => each.name === line.current_node);
  // On a loop, a node that was done in an earlier lap is ahead again.
  const passed = line.nodes_done.includes(node.name) && (position < at || line.status === "done");
  const runsOn = node.next_on_done === line.track[position + 1]?.name;
  return h(
    `li.${current ? "current" : passed ? "passed" : "ahead"}.${runsOn ? "runs-on" : ""}`,
    { key: node.name, title: node.task, "aria-current": current ? "step" : null },
    h("strong", node.name),
    h("small", joined(node.owner, node.after.length && `after ${node.after.join(", ")}`)),
    !runsOn && node.next_on_done && h("small", `then back to ${node.next_on_done}`),
  );
}
