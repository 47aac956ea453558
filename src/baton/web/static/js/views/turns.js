// A task's turns and a line's rounds, newest first. Each turn opens its own transcript and change.

import { capitalised, cost, count, duration, elapsed, joined, moment } from "../format.js";
import { taskLink } from "../route.js";
import { h } from "../view.js";
import { costCell, empty, icon, limited } from "./parts.js";

export function turns(slug, task, past) {
  const byId = new Map(past.turns.map((turn) => [turn.id, turn]));
  const row = (turn) => turnRow(slug, task, turn);
  const round = (each) =>
    h(
      "section.round",
      { key: each.number, "aria-label": `Round ${each.number}` },
      roundHeading(each),
      each.turns.length > 0 &&
        h(
          ".list",
          each.turns.toReversed().map((id) => row(byId.get(id))),
        ),
    );
  if (past.rounds.length) return limited("rounds", past.rounds.toReversed(), round, 50);
  if (!past.turns.length) return noTurn(task);
  return h(".list", limited("turns", past.turns.toReversed(), row, 100));
}

export const noTurn = (task) => empty("No turn yet", capitalised(task.why));

const roundHeading = (round) =>
  h(
    "h2",
    icon(round.group),
    joined(`Round ${round.number}`, round.node),
    h("span.number", round.why || round.state),
    round.turnCount > 1 &&
      h("small", joined(count(round.turnCount, "turn"), duration(round.seconds), cost(round))),
  );

const turnRow = (slug, task, turn) =>
  h(
    `a.row.task.${turn.group}`,
    { key: turn.id, href: taskLink(slug, task.key, "transcript", turn.id), "data-item": true },
    icon(turn.group),
    h(".name", h("strong", turn.name), h("small", moment(turn.startedAt))),
    h("span.doing", joined(capitalised(turn.state), turn.why, ...turn.causes)),
    h("span.agent", joined(turn.agent, turn.model, turn.host)),
    h("span.time", elapsed(turn)),
    costCell(turn, turn.finishedAt),
  );

/** Says that a view shows only `turn`, and not the task as it is now. */
export const turnNotice = (turn, href) =>
  h(
    "p.notice",
    turn
      ? `You are looking at ${joined(turn.name, turn.state)}. `
      : "You are looking at one turn. ",
    h("a", { href }, "Go to the latest"),
  );
