// A task's turns, newest first. Each opens its own transcript, prompt and handoff.

import { clock, cost, elapsed, joined } from "../format.js";
import { taskLink } from "../route.js";
import { h } from "../view.js";
import { empty, icon, limited } from "./parts.js";

const GROUPS = {
  running: "moving",
  finished: "done",
  interrupted: "waiting",
  cancelled: "stopped",
  failed: "failed",
  "no-handoff": "failed",
};

const nameOf = (turn) => joined(`Turn ${turn.turn}`, turn.node);

export function turns(slug, task, finished) {
  const going = task.turnStartedAt && finished.at(-1)?.id !== task.runId;
  const present = {
    id: task.runId,
    turn: task.turns,
    agent: task.agent,
    ending: "running",
    startedAt: task.turnStartedAt,
    causes: [],
  };
  const all = [...(going ? [present] : []), ...finished.toReversed()];
  if (!all.length) return empty("No turn yet", `${task.key} ${task.why}.`);
  const row = (turn) =>
    h(
      "a.row.task",
      { key: turn.id, href: taskLink(slug, task.key, "transcript", turn.id), "data-item": true },
      icon(GROUPS[turn.ending]),
      h(".name", h("strong", nameOf(turn)), h("small", clock(turn.startedAt))),
      h("span.doing", joined(turn.ending, turn.error, ...new Set(turn.causes))),
      h("span.agent", joined(turn.agent, turn.model, turn.host)),
      h("span.time", elapsed(turn)),
      h(turn.costUsd == null ? "span.cost.unknown" : "span.cost", cost(turn)),
    );
  return h(".list", limited("turns", all, row, 100));
}

export function earlierTurnNotice(finished, id, href) {
  const turn = finished?.find((each) => each.id === id);
  return h(
    "p.notice",
    `You are looking at an earlier turn${turn ? `: ${nameOf(turn)}` : ""}. `,
    h("a", { href }, "Go to the latest"),
  );
}
