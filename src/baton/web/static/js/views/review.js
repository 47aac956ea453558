// What `baton review` says of a run, with the means to act on it.

import { runPath } from "../api.js";
import { now } from "../format.js";
import { runLink, taskLink } from "../route.js";
import { state } from "../state.js";
import { h } from "../view.js";
import { commitLink, composer, feedback } from "./comments.js";
import { controls } from "./controls.js";
import { fetched, limited, pairs, section, worded } from "./parts.js";
import { testsOverTime } from "./tests.js";

const LIVE_SECONDS = 5;

export function review(run) {
  // A review is too much work to read at each step of a large run. A dialog may have changed it.
  const period = run.live && Math.floor(now() / LIVE_SECONDS);
  const version = [run.tip, run.status, run.result.state, period, !state.dialog].join();
  return [
    fetched(runPath(run.slug, "review"), version, (data) => page(run, version, data)),
    composer(run.slug),
  ];
}

function page(run, version, { summary, verdict, sections, controls: offered }) {
  const point = (each) => row(run, each);
  const list = (title, tone = "") =>
    sections[title] && h(`.list.${tone}`, limited(title, sections[title], point));
  const part = (title, tone) => sections[title] && section(title, 0, list(title, tone));
  const chart = testsOverTime(run, version);
  // The page has its own places for these.
  const placed = ["Needs attention", "Notes", "Feedback", "Tests", "Goal"];
  return [
    h(
      ".card.verdict",
      h("div", summary && h("p", summary), pairs(verdict)),
      h(
        ".actions",
        h("a.button", { href: runLink(run.slug, "changes") }, "Read the changes"),
        controls(run.slug, offered),
      ),
    ),
    part("Needs attention", "stuck"),
    part("Notes"),
    feedback(run, version),
    Object.keys(sections).map((title) => !placed.includes(title) && part(title)),
    sections.Tests ? section("Tests", 0, chart, list("Tests")) : chart,
  ];
}

function row(run, point) {
  if (point.quoted) return h("blockquote", worded(point.text));
  return h(
    ".point",
    { key: point.controls.length ? point.task : null },
    h("p", linked(run, point)),
    controls(run.slug, point.controls),
    point.below.length > 0 &&
      h(
        ".below",
        point.below.map((each) => row(run, each)),
      ),
  );
}

/** Its text, with the commit that opens it or the task that it names as a link. */
function linked({ slug, tasks }, { text, task, commit }) {
  if (commit) return [commitLink(slug, commit), text.slice(text.indexOf(" "))];
  const at = tasks.has(task) ? text.indexOf(`${task}:`) : -1;
  if (at < 0) return worded(text);
  const link = h("a", { href: taskLink(slug, task) }, task);
  return [text.slice(0, at), link, worded(text.slice(at + task.length))];
}
