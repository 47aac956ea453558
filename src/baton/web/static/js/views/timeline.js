// Where a run's time went, with its critical path.

import { runPath } from "../api.js";
import { duration, joined, now, total } from "../format.js";
import { chosen } from "../memory.js";
import { taskLink } from "../route.js";
import { h } from "../view.js";
import { empty, icon, fetched, limited } from "./parts.js";

const TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200];
const DAY = 86400;
const MOST_TICKS = 6;
const STEPS_NAMED = 12;

export const timeline = (run) =>
  fetched(runPath(run.slug, "timeline"), run, (data) =>
    data.spans.length ? chart(run, data) : empty("No turn has started yet"),
  );

function chart(run, { start, end, spans, marks, criticalPath }) {
  const endOf = (span) => (span.open ? Math.max(span.end, now()) : span.end);
  const length = (spans.some((span) => span.open) ? Math.max(end, now()) : end) - start || 1;
  const percent = (seconds) => `${((100 * seconds) / length).toFixed(2)}%`;
  const critical = new Set(criticalPath);
  const [onlyCritical] = chosen("only critical", false);
  const rows = [...Map.groupBy(spans, (span) => span.task)].filter(
    ([key]) => run.tasks.has(key) && (!onlyCritical || critical.has(key)),
  );

  const bar = (span) => {
    const seconds = endOf(span) - span.start;
    const kinds = ["critical", "failed", "open"].filter((kind) => span[kind]);
    return h(["i.bar", span.kind, ...kinds].join("."), {
      style: `left:${percent(span.start - start)};width:${percent(seconds)}`,
      title: joined(
        span.label ?? "gates",
        duration(seconds),
        span.state ?? (span.failed && "failed"),
      ),
    });
  };
  const marksOf = Map.groupBy(marks, (each) => each.task);
  const mark = ({ at, text }) =>
    h(
      "span.mark",
      { style: `left:${percent(at - start)}`, title: text, role: "img", "aria-label": text },
      icon("failed"),
    );
  const row = ([key, own]) =>
    h(
      critical.has(key) ? "a.lane.critical" : "a.lane",
      { key, href: taskLink(run.slug, key), "data-item": true },
      h("span.name", icon(run.tasks.get(key).group), h("span", key)),
      h(".bars", own.map(bar), marksOf.get(key)?.map(mark)),
    );

  const step =
    TICKS.find((each) => length / each <= MOST_TICKS) ?? DAY * Math.ceil(length / MOST_TICKS / DAY);
  const ticks = Array.from({ length: Math.ceil((0.93 * length) / step) }, (_, n) => n * step);
  const tick = (at) =>
    h("span", { style: `left:${percent(at)}` }, duration(at).replace(/ 0+\w$/, ""));
  const spent = (kind) =>
    total(spans.filter((s) => s.critical && s.kind === kind).map((s) => endOf(s) - s.start)) ?? 0;
  return h(
    "figure.timeline",
    { style: `--step:${percent(step)}` },
    summary(criticalPath, length, spent("turn"), spent("gates")),
    h(".lane.axis", h("span"), h(".bars", ticks.map(tick))),
    limited("timeline", rows, row, 100),
    h(
      "figcaption",
      h("span", h("i.bar.turn.critical"), "critical path"),
      h("span", h("i.bar.turn"), "agent's turn"),
      h("span", h("i.bar.gates"), "gates and landing"),
      h("span", h("i.bar.turn.failed"), "rejected or failed turn"),
      h("span", icon("failed"), "failed gate"),
    ),
  );
}

function summary(path, length, turns, gates) {
  const named = path.length > STEPS_NAMED ? ["…", ...path.slice(-STEPS_NAMED)] : path;
  const waiting = length - turns - gates;
  const [checked, setChecked] = chosen("only critical", false);
  const onchange = (event) => setChecked(event.target.checked);
  return h(
    "header",
    h(
      "div",
      h("p.path", h("strong", "Critical path"), named.join(" → ")),
      h(
        "small",
        joined(
          `${duration(turns)} of turns`,
          gates && `${duration(gates)} at the gates`,
          waiting >= 1 && `${duration(waiting)} waiting`,
        ),
      ),
    ),
    h("label.tick", h("input", { type: "checkbox", checked, onchange }), "Only these"),
  );
}
