// The candidates for one task, side by side, each above its change.

import { cost, count, duration, joined } from "../format.js";
import { taskLink } from "../route.js";
import { state } from "../state.js";
import { h } from "../view.js";
import { changes } from "./diff.js";
import { badge, empty, pairs, worded } from "./parts.js";

export function candidates(slug, all) {
  if (!all.length) return empty("No candidates", "This task has one attempt at a time.");
  return h(
    ".candidates",
    { tabindex: 0, role: "group", "aria-label": "Candidates" },
    all.map((each) => column(slug, each)),
  );
}

function column(slug, candidate) {
  const { key, number, chosen, tests } = candidate;
  const facts = {
    Agent: joined(candidate.agent, candidate.model) || "–",
    Tests: tests ? `${tests.passed} of ${tests.total} pass` : "–",
    Change: count(candidate.files.length, "file"),
    Time: duration(candidate.seconds),
    Cost: cost(candidate),
  };
  return h(
    "article",
    { key, "aria-label": `Candidate ${number}` },
    h(
      chosen ? ".card.done.chosen" : ".card",
      h(
        ".title",
        h("h3", h("a", { href: taskLink(slug, key) }, `Candidate ${number}`)),
        badge(candidate),
      ),
      h("p.why", worded(candidate.why)),
      pairs(facts),
    ),
    h(".view", changes(slug, { task: key }, state.run.tasks.get(key))),
  );
}
