// What a run has landed, as a whole or commit by commit, with a comment box for any line.

import { runPath } from "../api.js";
import { runLink, taskLink } from "../route.js";
import { state } from "../state.js";
import { h, useRef } from "../view.js";
import { commenting, composer } from "./comments.js";
import { diff } from "./diff.js";
import { empty, fetched } from "./parts.js";

export const landed = (run) => h(Landed, { run });

function Landed({ run }) {
  const { slug } = run;
  // Work that lands meanwhile does not move the line that the user is writing about.
  const tip = useRef(run.tip);
  if (!document.activeElement.closest(".comment")) tip.current = run.tip;

  const { commit } = state.route.query;
  const query = commit ? { commit } : {};
  const nothing = commit
    ? empty("This commit changes no file")
    : empty("Nothing has landed yet", `Landed work goes to ${run.branch}.`);
  return [
    fetched(runPath(slug, "commits"), run.tip, (all) => all.length > 0 && picker(run, all, commit)),
    fetched(
      `${runPath(slug, "changes")}?${new URLSearchParams(query)}`,
      commit ?? tip.current,
      (data) => diff(slug, query, data, { nothing, ...commenting(slug, data.new) }),
    ),
    composer(slug),
  ];
}

function picker(run, commits, commit) {
  const linkTo = (id) => runLink(run.slug, "changes", { commit: id });
  const at = commit ? commits.findIndex(({ id }) => id.startsWith(commit)) : -1;
  const mode = (label, id, current) =>
    h("a", { href: linkTo(id), "aria-current": current ? "true" : null }, label);
  const neighbour = (label, other) =>
    h("a.button", { href: other && linkTo(other.id), "aria-disabled": !other }, label);
  const option = ({ id, subject }, n) =>
    h("option", { key: id, value: id }, `${n + 1} of ${commits.length}: ${subject}`);
  const { id, task } = commits[at] ?? {};
  return h(
    ".picker",
    h(
      "nav.modes",
      { "aria-label": "Show the changes" },
      mode("By file", null, !commit),
      mode("By commit", commit ?? commits[0].id, commit),
    ),
    id && [
      h(
        "select",
        {
          value: id,
          "aria-label": "Commit",
          onchange: ({ target }) => (location.hash = linkTo(target.value)),
        },
        commits.map(option),
      ),
      neighbour("Older", commits[at - 1]),
      neighbour("Newer", commits[at + 1]),
      h(
        "p.why",
        h("code", id.slice(0, 8)),
        run.tasks.has(task) && [" by ", h("a", { href: taskLink(run.slug, task) }, task)],
      ),
    ],
    h("p.why.hint", "Click a line's number to comment on it."),
  );
}
