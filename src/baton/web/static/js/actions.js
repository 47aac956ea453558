// What the user can do to a run, a task or a line. Whatever stops or lands work asks first.

import { post, runPath } from "./api.js";
import { ask, toast } from "./dialog.js";
import { runLink } from "./route.js";
import { h } from "./view.js";

const text = (name, label, placeholder) => ({ kind: "text", name, label, placeholder });
const word = (name, label, placeholder) => ({ kind: "word", name, label, placeholder });
const tick = (name, label) => ({ kind: "tick", name, label });

/** For an action that needs no dialog. */
function send(path, done) {
  return post(path).then(
    () => toast(done),
    (error) => toast(error.message, { failed: true }),
  );
}

function confirmed(path, done, { says, ...dialog }) {
  const submit = (fields) => post(path, fields).then(() => toast(done));
  ask({ ...dialog, name: path, body: says && h("p", says), submit });
}

export function kickoff() {
  ask({
    name: "kickoff",
    title: "Kick off a run",
    verb: "Kick off",
    fields: [
      text("goal", "Goal", "What should be true when the agents are done?"),
      word("ref", "Start from", "HEAD"),
      word("agent", "Agent", "default"),
      word("model", "Planner's model", "default"),
      tick("lines", "Draft a board of task lines instead of a tree"),
    ],
    async submit(fields) {
      const run = await post("runs", fields);
      location.hash = runLink(run.slug);
      const news = run.adopted ? `${run.slug} has that goal already.` : `Started ${run.slug}.`;
      toast([news, ...run.notices].join("\n"));
    },
  });
}

export const resume = (slug) => send(runPath(slug, "resume"), `Resumed ${slug}.`);

export const kill = (slug) =>
  confirmed(runPath(slug, "kill"), `Stopped ${slug}.`, {
    title: `Stop ${slug}?`,
    says: "Every agent is stopped. What has landed stays, and so does each task's branch.",
    verb: "Stop the run",
    danger: true,
  });

export const raiseAndon = (slug) =>
  confirmed(runPath(slug, "andon", "raise"), "The Andon is raised.", {
    title: `Pull the Andon on ${slug}`,
    says: "No new turn starts anywhere in the run until it is cleared. Those in flight go on.",
    fields: [text("reason", "Reason", "What should whoever clears it look at?")],
    verb: "Pull the Andon",
    danger: true,
  });

export const clearAndon = (slug) => send(runPath(slug, "andon", "clear"), "The Andon is cleared.");

export const onTask = {
  nudge: (slug, key) =>
    confirmed(runPath(slug, "tasks", key, "nudge"), `${key} gets it at its next turn.`, {
      title: `Nudge ${key}`,
      fields: [text("text", "Message", "The agent reads this at its next turn.")],
      verb: "Send",
    }),
  accept: (slug, key) =>
    confirmed(runPath(slug, "tasks", key, "accept"), `Accepted ${key}.`, {
      title: `Accept ${key} as it is?`,
      says: "This overrules its gates, on the record. The landing check must still pass.",
      verb: "Accept",
    }),
  respawn: (slug, key) =>
    confirmed(runPath(slug, "tasks", key, "respawn"), `Respawned ${key}.`, {
      title: `Respawn ${key}?`,
      says: "It starts a new attempt from the work saved so far.",
      fields: [tick("cascade", "Also bring back the cancelled tasks that depend on it")],
      verb: "Respawn",
    }),
  cancel: (slug, key) =>
    confirmed(runPath(slug, "tasks", key, "cancel"), `Cancelled ${key}.`, {
      title: `Cancel ${key}?`,
      says: "Its agent is stopped. Its work stays on its branch, and you can respawn it.",
      fields: [tick("cascade", "Also cancel the tasks that depend on it")],
      verb: "Cancel the task",
      danger: true,
    }),
};

export const onLine = {
  pause: (slug, name) =>
    send(runPath(slug, "lines", name, "pause"), `${name} starts no further round.`),
  resume: (slug, name) => send(runPath(slug, "lines", name, "resume"), `Resumed ${name}.`),
  stop: (slug, name) =>
    confirmed(runPath(slug, "lines", name, "stop"), `Closed ${name}.`, {
      title: `Close ${name}?`,
      says: "Its present round is stopped, and lines that wait for it start.",
      verb: "Close the line",
      danger: true,
    }),
  goto: (slug, name, options) =>
    confirmed(runPath(slug, "lines", name, "goto"), `Moved ${name}.`, {
      title: `Move ${name}`,
      fields: [{ kind: "choice", name: "node", label: "To the node", options }],
      verb: "Move",
    }),
};
