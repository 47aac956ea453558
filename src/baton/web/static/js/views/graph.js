// A run's tasks as a dependency graph.

import { h, remembered } from "../dom.js";
import { NODE, layOut } from "../layers.js";
import { taskLink } from "../route.js";
import { choose, state } from "../state.js";
import { empty, icon } from "./parts.js";
import { doing } from "./tasks.js";

/** A task hangs from its planner only if nothing else leads to it. */
const layoutOf = remembered((run) => {
  const sourcesOf = (task) => (task.dependsOn.length ? task.dependsOn : [task.parent]);
  const sources = [...run.tasks].map(([key, task]) => [
    key,
    sourcesOf(task).filter((each) => run.tasks.has(each)),
  ]);
  return layOut(new Map(sources));
});

export function graph(run) {
  if (!run.tasks.size) return empty("No tasks yet");
  const { boxes, edges, width, height } = layoutOf(run);
  const { pointed } = state.page;
  const planned = (edge) => run.tasks.get(edge.to).parent === edge.from;
  const touches = (edge) => edge.from === pointed || edge.to === pointed;
  const drawn = (kind, chosen) =>
    h(`path.${kind}`, {
      d: edges
        .filter(chosen)
        .map((edge) => edge.path)
        .join(""),
    });
  const point = (event) => choose({ pointed: event.target.closest(".node")?.dataset.key });
  return h(
    "figure.graph",
    h(
      ".scroller",
      { mounted: showTheFront },
      h(
        ".canvas",
        { style: `width:${width}px;height:${height}px`, onpointerover: point },
        h(
          "svg",
          { width, height, "aria-hidden": "true" },
          drawn("planned", planned),
          drawn("needed", (edge) => !planned(edge)),
          drawn("pointed", touches),
        ),
        [...run.tasks.values()].map((task) => {
          const { x, y } = boxes.get(task.key);
          return node(task, run.slug, x, y, doing(task));
        }),
      ),
    ),
    h(
      "figcaption",
      h("span", h("i.key.needed"), "depends on"),
      h("span", h("i.key.planned"), "planned by"),
    ),
  );
}

/** A graph that is too large to see whole opens where the work is. */
function showTheFront(scroller) {
  const front = scroller.querySelector(".node.moving") ?? scroller.querySelector(".node.stuck");
  if (!front) return;
  const centred = (at, size, room) => (at + size < room ? 0 : at + (size - room) / 2);
  scroller.scrollTo(
    centred(front.offsetLeft, NODE.width, scroller.clientWidth),
    centred(front.offsetTop, NODE.height, scroller.clientHeight),
  );
}

const node = remembered((task, slug, x, y, doing) =>
  h(
    `a.node.${task.group}`,
    {
      key: task.key,
      href: taskLink(slug, task.key),
      title: `${task.key}: ${task.goal}`,
      style: `left:${x}px;top:${y}px;width:${NODE.width}px;height:${NODE.height}px`,
      onfocus: () => choose({ pointed: task.key }),
      "data-key": task.key,
      "data-item": true,
    },
    icon(task.group),
    h("strong", task.line ? task.key : task.name),
    h("small", doing),
  ),
);
