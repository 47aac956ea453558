// A task's turns and a line's rounds, newest first. Each turn opens its own transcript and change.

import {
  capitalised,
  cost,
  count,
  duration,
  elapsed,
  joined,
  moment,
  now,
  total,
} from "../format.js";
import { taskLink } from "../route.js";
import { h } from "../view.js";
import { costCell, empty, icon, limited, worded } from "./parts.js";

export function turns(slug, task, past) {
  const byId = new Map(past.turns.map((turn) => [turn.id, turn]));
  const row = (turn, name = turn.name) => turnRow(slug, task, turn, name);
  const round = (each) => {
    const own = each.turns.toReversed().map((id) => byId.get(id));
    return h(
      "section.round",
      { key: each.number, "aria-label": `Round ${each.number}` },
      roundHeading(each, own),
      own.length > 0 &&
        h(
          ".list",
          own.map((turn) => row(turn, `Turn ${turn.turn}`)),
        ),
    );
  };
  if (past.rounds.length) return limited("rounds", past.rounds.toReversed(), round, 50);
  if (!past.turns.length) return noTurn(task);
  return h(".list", limited("turns", past.turns.toReversed(), row, 100));
}

/** Summed here, so that it keeps up with the clock of a turn in flight. */
export const timeTaken = (turns) =>
  duration(total(turns.map((turn) => (turn.finishedAt ?? now()) - turn.startedAt)));

export const noTurn = (task) => empty("No turn yet", capitalised(task.why));

const roundHeading = (round, own) =>
  h(
    "h2",
    icon(round.group),
    joined(`Round ${round.number}`, round.node),
    h("span.number", round.why || round.state),
    round.turnCount > 1 &&
      h("small", joined(count(round.turnCount, "turn"), timeTaken(own), cost(round))),
  );

const turnRow = (slug, task, turn, name) =>
  h(
    `a.row.task.${turn.group}`,
    { key: turn.id, href: taskLink(slug, task.key, "transcript", turn.id), "data-item": true },
    icon(turn.group),
    h(".name", h("strong", name), h("small", moment(turn.startedAt))),
    h("span.doing", worded(joined(capitalised(turn.state), turn.why, ...turn.causes))),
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
