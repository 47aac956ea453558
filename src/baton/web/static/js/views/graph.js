// A run's tasks as a dependency graph: all of them, or one task with its neighbours.

import { count } from "../format.js";
import { NODE, layOut } from "../layers.js";
import { chosen } from "../memory.js";
import { runLink, taskLink } from "../route.js";
import { reveal, useKeptScroll } from "../scrolling.js";
import { state } from "../state.js";
import { h, memo, useLayoutEffect, useMemo, useRef, useState } from "../view.js";
import { empty, icon, searchField, worded } from "./parts.js";
import { doing } from "./tasks.js";

const ZOOM = { least: 0.1, most: 1.5, step: 1.25 };
const MATCHES_LISTED = 8;
const PADDING = 44;

export const neighboursLink = (slug, key) => runLink(slug, "graph", { around: key });

export function graph(run) {
  if (!run.tasks.size) return empty("No tasks yet");
  const around = run.tasks.get(state.route.query.around)?.key;
  return h(Graph, { key: around, run, around });
}

/** Each task's sources. A task hangs from its planner only if nothing else leads to it. */
function sourcesOf({ tasks }, around) {
  const before = (task) => (task.dependsOn.length ? task.dependsOn : [task.parent]);
  const isShown = (key) =>
    tasks.has(key) &&
    (!around ||
      key === around ||
      before(tasks.get(around)).includes(key) ||
      before(tasks.get(key)).includes(around));
  const shown = [...tasks.values()].filter((task) => isShown(task.key));
  return new Map(shown.map((task) => [task.key, before(task).filter(isShown)]));
}

/** The tasks whose key has the text, shortest first, and then those whose goal has it. */
function named({ tasks }, search) {
  const has = (text) => text.toLowerCase().includes(search.trim().toLowerCase());
  const rank = (task) => (has(task.key) ? task.key.length : Number.MAX_SAFE_INTEGER);
  return [...tasks.values()]
    .filter((task) => has(task.key) || has(task.goal))
    .sort((a, b) => rank(a) - rank(b));
}

function Graph({ run, around }) {
  const layout = useMemo(() => layOut(sourcesOf(run, around)), [run]);
  const { boxes, edges, width, height } = layout;
  const [pointed, setPointed] = useState();
  const [zoom, setZoom] = chosen(`zoom ${around}`, 1);
  const [search] = chosen("search", "");
  const found = search.trim() && !around ? named(run, search) : null;
  const keys = found && new Set(found.map((task) => task.key));

  // A graph that is too large to see whole opens where the work is.
  const front = (within) =>
    [".centre", `[data-key="${CSS.escape(found?.[0]?.key ?? "")}"]`, ".moving", ".stuck"]
      .map((kind) => within.querySelector(`.node${kind}`))
      .find(Boolean);
  const scroll = useKeptScroll(`graph ${around}`, (within) => reveal(within, front(within)));
  const searched = useRef(search);
  useLayoutEffect(() => {
    if (search !== searched.current) reveal(scroll.ref.current, front(scroll.ref.current));
    searched.current = search;
  }, [search]);

  function zoomTo(wanted) {
    const next = Math.max(ZOOM.least, Math.min(ZOOM.most, wanted));
    const within = scroll.ref.current;
    const middle = (at, room) => ((at + room / 2) * next) / zoom - room / 2;
    const left = middle(within.scrollLeft, within.clientWidth);
    const top = middle(within.scrollTop, within.clientHeight);
    setZoom(next);
    requestAnimationFrame(() => within.scrollTo(left, top));
  }
  const fit = () => {
    const { clientWidth } = scroll.ref.current;
    const tallest = parseFloat(getComputedStyle(scroll.ref.current).maxHeight);
    zoomTo(Math.min(1, (clientWidth - PADDING) / width, (tallest - PADDING) / height));
  };

  const planned = (edge) => run.tasks.get(edge.to).parent === edge.from;
  const touches = (edge) => edge.from === pointed || edge.to === pointed;
  const drawn = (kind, isOfKind) =>
    h(`path.${kind}`, {
      d: edges
        .filter(isOfKind)
        .map((edge) => edge.path)
        .join(""),
    });
  const point = ({ target }) =>
    target.closest(".near") || setPointed(target.closest(".node")?.dataset.key);
  const node = ([key, { x, y }]) => {
    const task = run.tasks.get(key);
    const mark = key === around ? "centre" : !keys ? "" : keys.has(key) ? "found" : "faded";
    return h(Node, {
      key,
      task,
      slug: run.slug,
      x,
      y,
      mark,
      doing: task.turnStartedAt ? doing(task) : task.why,
    });
  };
  return h(
    "figure.graph",
    h(
      "header",
      around ? backToAll(run.slug, around) : finder(run.slug, found),
      zoomer(zoom, zoomTo, fit),
    ),
    h(
      ".scroller",
      scroll,
      h(
        ".canvas",
        {
          style: `width:${width}px;height:${height}px;zoom:${zoom}`,
          onpointerover: point,
          onfocusin: point,
        },
        h(
          "svg",
          { width, height, "aria-hidden": "true" },
          drawn("planned", planned),
          drawn("needed", (edge) => !planned(edge)),
          drawn("pointed", touches),
        ),
        [...boxes].map(node),
        boxes.has(pointed) && pointed !== around && near(run.slug, pointed, boxes.get(pointed)),
      ),
    ),
    h(
      "figcaption",
      h("span", h("i.key.needed"), "depends on"),
      h("span", h("i.key.planned"), "planned by"),
    ),
  );
}

const backToAll = (slug, around) =>
  h(
    "p",
    h("strong", around),
    " and its neighbours. ",
    h("a", { href: runLink(slug, "graph") }, "Show every task"),
  );

function finder(slug, found) {
  const link = ({ key }) => h("a.chip", { key, href: neighboursLink(slug, key) }, key);
  const onsubmit = (event) => {
    event.preventDefault();
    event.target.querySelector("a")?.click();
  };
  return h(
    "form",
    { role: "search", onsubmit },
    searchField("search", "Find a task"),
    found && [
      h("small", `${count(found.length, "task")} found`),
      found.slice(0, MATCHES_LISTED).map(link),
    ],
  );
}

function zoomer(zoom, zoomTo, fit) {
  const step = (label, sign, factor) =>
    h(
      "button",
      { onclick: () => zoomTo(zoom * factor), "aria-label": label, "data-repeats": true },
      sign,
    );
  return h(
    ".actions",
    step("Zoom out", "−", 1 / ZOOM.step),
    h("button", { onclick: () => zoomTo(1), title: "Actual size" }, `${Math.round(100 * zoom)}%`),
    step("Zoom in", "+", ZOOM.step),
    h("button", { onclick: fit }, "Fit"),
  );
}

const near = (slug, key, { x, y }) =>
  h(
    "a.chip.near",
    { href: neighboursLink(slug, key), style: `left:${x + NODE.width}px;top:${y}px` },
    "Neighbours",
  );

const Node = memo(({ task, slug, x, y, mark, doing }) =>
  h(
    `a.node.${task.group}.${mark}`,
    {
      href: taskLink(slug, task.key),
      title: `${task.key}: ${task.goal}`,
      style: `left:${x}px;top:${y}px;width:${NODE.width}px;height:${NODE.height}px`,
      "data-key": task.key,
      "data-item": true,
    },
    icon(task.group),
    h("strong", task.line ? task.key : task.name),
    h("small", task.turnStartedAt ? doing : worded(doing)),
  ),
);
