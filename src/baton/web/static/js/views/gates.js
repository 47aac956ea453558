// What Baton itself found out about each of a task's commits, newest first.

import { capitalised, count, duration, joined, plain } from "../format.js";
import { h } from "../view.js";
import { empty, fold, icon, limited } from "./parts.js";

const GROUPS = {
  passed: "done",
  cached: "done",
  chosen: "done",
  flaky: "stuck",
  overruled: "stuck",
  "not gating": "stuck",
  "no worse": "stuck",
  referred: "waiting",
  "not run": "stopped",
  failed: "failed",
};

export function gates(evidence) {
  if (!evidence.length) {
    return empty("It has not reached a gate", "Paths, checks and verifiers come after a handoff.");
  }
  const commits = [...Map.groupBy(evidence, (each) => each.commit)].reverse();
  return limited("commits", commits, ([commit, found]) =>
    h(
      "section",
      { key: commit },
      h("h2", "Commit ", h("code", commit.slice(0, 12))),
      h(
        ".list",
        found.map((each, n) => gate(each, `${commit} ${n}`)),
      ),
    ),
  );
}

function gate({ gate, result, subject, output, files = [], seconds }, name) {
  const detail = output?.trim() || files.join("\n");
  const line = [
    icon(GROUPS[result]),
    h("strong", capitalised(gate)),
    h("code", subject || (files.length > 0 && count(files.length, "file"))),
    h("span", joined(result, seconds && duration(seconds))),
  ];
  if (!detail) return h(".gate", h(".summary", line));
  return fold(
    ".gate",
    name,
    GROUPS[result] !== "done",
    h("summary.summary", { "data-item": true }, line),
    h("pre", plain(detail)),
  );
}
