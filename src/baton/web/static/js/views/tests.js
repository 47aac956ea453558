// How the tests have stood over a run: one bar for each time that the check was run.

import { runPath } from "../api.js";
import { joined, moment } from "../format.js";
import { chosen } from "../memory.js";
import { taskLink } from "../route.js";
import { h } from "../view.js";
import { fetched } from "./parts.js";

const MOST_BARS = 60;
const MOST_NAMED = 14;

export const testsOverTime = (run, version) =>
  fetched(runPath(run.slug, "tests"), version, (all) => all.length > 0 && chart(run, all));

const score = ({ result, passed, total }) =>
  total == null
    ? `check ${result}`
    : `${passed.toLocaleString("en")} of ${total.toLocaleString("en")} pass`;

function chart(run, all) {
  const [withOwn, setWithOwn] = chosen("own checks", true);
  const onResult = all.filter(({ kind }) => kind !== "check");
  const wanted = withOwn || !onResult.length ? all : onResult;
  // However long the run is, it is compared with where it began.
  const shown = wanted.filter((_, n) => n === 0 || n > wanted.length - MOST_BARS);
  const counted = shown.some(({ total }) => total);
  const most = Math.max(1, ...shown.map(({ total }) => total ?? 0));

  function bar(point) {
    const { at, kind, task, group, passed, total } = point;
    const label = joined(task ?? kind, kind === "check" && "own check", score(point), moment(at));
    const part = (tone, share) => share > 0 && h(`i.${tone}`, { style: `height:${100 * share}%` });
    const href = run.tasks.has(task) ? taskLink(run.slug, task, "gates") : null;
    return h(
      `a.${kind}`,
      { href, title: label, "aria-label": label },
      shown.length <= MOST_NAMED && h("small", task ?? kind),
      total
        ? [part("failed", (total - passed) / most), part("done", passed / most)]
        : part(group, counted ? 0.2 : 1),
    );
  }
  const onchange = (event) => setWithOwn(event.target.checked);
  const ends = onResult.length > 1 ? [onResult[0], onResult.at(-1)] : onResult;
  return h(
    "figure.tests",
    { "aria-label": "Tests over time" },
    h(
      "header",
      h("strong", ends.map(score).join(" → ")),
      h(
        "label.tick",
        h("input", { type: "checkbox", checked: withOwn, onchange }),
        "Tasks' own checks",
      ),
    ),
    h(counted ? ".columns" : ".columns.uncounted", shown.map(bar)),
    h(".span", h("time", moment(shown[0].at)), h("time", moment(shown.at(-1).at))),
    h(
      "figcaption",
      h("span", h("i.done"), "passed"),
      h("span", h("i.failed"), "failed"),
      h("span", h("span.check", h("i.done")), "a task's own check, before it lands"),
      !counted && h("span", "Set ", h("code", "test_report"), " to count the tests."),
      shown.length < wanted.length && h("span", `the first and the last ${MOST_BARS - 1}`),
    ),
  );
}
