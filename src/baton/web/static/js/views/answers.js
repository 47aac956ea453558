// The three answers at the top of a page: what needs me, what is moving, what has it cost.

import { ago, cost, count, tokens, total } from "../format.js";
import { h } from "../view.js";

const tile = (kind, label, value, details) =>
  h(
    `.tile.${kind}`,
    { role: "group", "aria-label": label },
    h("span", label),
    h("strong", value),
    h(
      "small",
      details.filter(Boolean).map((each) => h("span", each)),
    ),
  );

export function answers(cards, needs) {
  return h(".tiles", needsYou(needs), moving(cards), spent(cards));
}

function needsYou(all) {
  const asked = all.map((need) => need.question?.askedAt).filter(Boolean);
  const since = `${asked.length > 1 ? "Oldest asked" : "Asked"} ${ago(Math.min(...asked))}`;
  const oldest = asked.length ? since : "Work is held up";
  const detail = all.length ? oldest : "Nothing is waiting for you";
  return tile(all.length ? "stuck" : "calm", "Needs you", all.length, [detail]);
}

function moving(cards) {
  const tasks = cards.flatMap((card) => card.moving);
  const agents = tasks.filter((task) => task.state === "working").length;
  const waiting = total(cards.map((card) => card.counts.waiting));
  const details = [
    !tasks.length && "Nothing is running",
    agents && `${count(agents, "agent")} at work`,
    tasks.length > agents && `${tasks.length - agents} at the gates`,
    waiting && `${waiting.toLocaleString("en")} waiting`,
  ];
  return tile(tasks.length ? "moving" : "calm", "Moving", tasks.length, details);
}

function spent(cards) {
  const sum = (field) => total(cards.map((card) => card[field]));
  const [costUsd, uncountedTurns] = [sum("costUsd"), sum("uncountedTurns")];
  const costEstimated = cards.some((card) => card.costEstimated);
  const budget = cards.length === 1 && cards[0].budgetUsd;
  const unknown = uncountedTurns ? "No agent has reported one" : "None reported yet";
  const details = [
    budget && `Budget ${cost({ costUsd: budget })}`,
    costUsd == null && unknown,
    costEstimated && "Estimated from tokens",
    costUsd != null && uncountedTurns && `Plus ${count(uncountedTurns, "turn")} of unknown cost`,
    costUsd != null && !uncountedTurns && count(sum("turns"), "turn"),
    tokens(sum("tokens")),
  ];
  return tile(
    costUsd == null ? "calm" : "cost",
    "Cost",
    cost({ costUsd, costEstimated, uncountedTurns }),
    details,
  );
}
