// The dialog that starts a run.

import { post } from "./api.js";
import { ask, toast } from "./dialog.js";
import { runLink } from "./route.js";

const field = (kind, name, label, placeholder) => ({ kind, name, label, placeholder });

export function kickoff() {
  ask({
    name: "kickoff",
    title: "Kick off a run",
    verb: "Kick off",
    fields: [
      field("text", "goal", "Goal", "What should be true when the agents are done?"),
      field("word", "ref", "Start from", "HEAD"),
      field("word", "agent", "Agent", "default"),
      field("word", "model", "Planner's model", "default"),
      field("tick", "lines", "Draft a board of task lines instead of a tree"),
    ],
    async submit(fields) {
      const run = await post("runs", fields);
      location.hash = runLink(run.slug);
      const news = run.adopted ? `${run.slug} has that goal already.` : `Started ${run.slug}.`;
      toast([news, ...run.notices].join("\n"));
    },
  });
}
