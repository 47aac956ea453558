// A board's lines, each as a track with its present node.

import { joined } from "../format.js";
import { taskLink } from "../route.js";
import { reveal } from "../scrolling.js";
import { h, useLayoutEffect, useRef } from "../view.js";
import { controls } from "./controls.js";
import { badge, empty, waitingNudges, worded } from "./parts.js";
import { doing } from "./tasks.js";

export function lines(run) {
  const all = Object.entries(run.lines);
  if (!all.length) {
    return empty("No lines yet", "They appear once the planner has drafted the board.");
  }
  return h(
    ".stack",
    all.map(([name, line]) => lineCard(run, name, line)),
  );
}

function lineCard(run, name, line) {
  const href = taskLink(run.slug, line.task ?? name);
  return h(
    `article.line.${line.group}`,
    { key: name, "aria-label": name },
    h(
      ".title",
      h("h3", h("a", { href, "data-item": true }, name)),
      badge(line),
      h(".actions", controls(run.slug, line.controls)),
    ),
    line.goal && h("p.goal", line.goal),
    whereItIs(run, line),
    waitingNudges(line),
  );
}

export function whereItIs(run, line) {
  const task = run.tasks.get(line.task);
  const round = line.round && `Round ${line.round}`;
  const now = task?.turnStartedAt ? joined(round, doing(task)) : worded(joined(round, line.why));
  return [h(Track, { line }), h("p.doing", now)];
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
    line.track.map((node, n) => stop(node, line.track[n + 1])),
  );
}

function stop(node, following) {
  const runsOn = node.next_on_done === following?.name;
  return h(
    `li.${node.place}.${runsOn ? "runs-on" : ""}`,
    { key: node.name, title: node.task, "aria-current": node.place === "current" ? "step" : null },
    h("strong", node.name),
    h("small", joined(node.owner, node.after.length && `after ${node.after.join(", ")}`)),
    !runsOn && node.next_on_done && h("small", `then back to ${node.next_on_done}`),
  );
}
