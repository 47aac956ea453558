// The dialog that starts a run, or queues its goal.

import { post } from "./api.js";
import { ask, toast } from "./dialog.js";
import { memory } from "./memory.js";
import { runLink } from "./route.js";

const field = (kind, name, label, placeholder) => ({ kind, name, label, placeholder });

// Each way to go about a goal, with the options that ask for it.
const SHAPES = new Map([
  ["", ["A planner and its workers", {}]],
  ["lines", ["A planner, with a board of task lines", { lines: true }]],
  ["solo", ["One worker", { solo: true }]],
  ...[2, 3, 4, 5, 6, 7, 8].map((n) => [`${n}`, [`The best of ${n} workers`, { bestOf: n }]]),
]);

export function kickoff() {
  const options = [...SHAPES].map(([value, [label]]) => [value, label]);
  ask({
    name: "kickoff",
    title: "Kick off a run",
    verb: "Kick off",
    fields: [
      field("text", "goal", "Goal", "What should be true when the agents are done?"),
      { ...field("pick", "shape", "Who does it"), options },
      field("word", "ref", "Start from", "HEAD"),
      field("word", "agent", "Agent", "default"),
      field("word", "model", "Model", "default"),
      field("tick.kept", "approve", "Wait for me to approve the plan"),
      field("tick.kept", "queue", "Queue it, to start when a place is free"),
    ],
    async submit({ shape, queue, ...fields }) {
      const [, shaped] = SHAPES.get(shape);
      const { slug, said, notices } = await post(queue ? "queue" : "runs", {
        ...fields,
        ...shaped,
      });
      location.hash = slug ? runLink(slug) : "#/queue";
      toast([said, ...notices].join("\n"));
    },
  });
}

export function queueGoal() {
  memory.set("kickoff queue", true);
  kickoff();
}
