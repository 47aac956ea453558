// What Baton itself found out about each of a task's commits, newest first.

import { capitalised, count, duration, joined, plain } from "../format.js";
import { taskLink } from "../route.js";
import { h } from "../view.js";
import { empty, fold, icon, limited } from "./parts.js";

export function gates(slug, task, evidence) {
  if (!evidence.length) {
    return empty("It has not reached a gate", "Paths, checks and verifiers come after a handoff.");
  }
  const judged = [...Map.groupBy(evidence, (each) => `${each.turn} ${each.commit}`)].reverse();
  return limited("commits", judged, ([key, found]) => {
    const [{ turn, turnName, commit }] = found;
    return h(
      "section",
      { key },
      h(
        "h2",
        turn ? h("a", { href: taskLink(slug, task.key, "diff", turn) }, turnName) : turnName,
        h("code.number", commit.slice(0, 12)),
      ),
      h(
        ".list",
        found.map((each, n) => gate(each, `${key} ${n}`)),
      ),
    );
  });
}

function gate({ gate, result, group, subject, output, files = [], seconds }, name) {
  const detail = output?.trim() || files.join("\n");
  const line = [
    icon(group),
    h("strong", capitalised(gate)),
    h("code", subject || (files.length > 0 && count(files.length, "file"))),
    h("span", joined(result, seconds && duration(seconds))),
  ];
  if (!detail) return h(".gate", h(".summary", line));
  const summary = h("summary.summary", { "data-item": true }, line);
  return fold(".gate", name, group !== "done", summary, h("pre", plain(detail)));
}
