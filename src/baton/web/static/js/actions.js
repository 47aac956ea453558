// What the user can do to a run, a task or a line. Whatever stops work asks first.

import { post, runPath } from "./api.js";
import { ask, toast } from "./dialog.js";
import { h } from "./dom.js";
import { runLink } from "./route.js";

const field = (label, control) => h("label", h("span", label), control);
const text = (name, placeholder) => h("textarea", { name, placeholder, rows: 4, required: true });
const input = (name, placeholder) => h("input", { name, placeholder, autocomplete: "off" });
const tick = (name, label) => h("label.tick", h("input", { name, type: "checkbox" }), label);

/** For an action that needs no dialog. */
function send(path, done) {
  return post(path).then(
    () => toast(done),
    (error) => toast(error.message, { failed: true }),
  );
}

function confirmed(path, done, dialog, bodyOf = (fields) => fields) {
  ask({ ...dialog, submit: (fields) => post(path, bodyOf(fields)).then(() => toast(done)) });
}

const cascading = (fields) => ({ cascade: "cascade" in fields });

export function kickoff() {
  ask({
    title: "Kick off a run",
    verb: "Kick off",
    body: [
      field("Goal", text("goal", "What should be true when the agents are done?")),
      h(
        ".columns",
        field("Start from", input("ref", "HEAD")),
        field("Agent", input("agent", "default")),
        field("Planner's model", input("model", "default")),
      ),
      tick("lines", "Draft a board of task lines instead of a tree"),
    ],
    async submit(fields) {
      const run = await post("runs", { ...fields, lines: "lines" in fields });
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
    body: h("p", "Every agent is stopped. What has landed stays, and so does each task's branch."),
    verb: "Stop the run",
    danger: true,
  });

export const raiseAndon = (slug) =>
  confirmed(runPath(slug, "andon", "raise"), "The Andon is raised.", {
    title: `Pull the Andon on ${slug}`,
    body: [
      h("p", "No new turn starts anywhere in the run until it is cleared. Those in flight go on."),
      field("Reason", text("reason", "What should whoever clears it look at?")),
    ],
    verb: "Pull the Andon",
    danger: true,
  });

export const clearAndon = (slug) => send(runPath(slug, "andon", "clear"), "The Andon is cleared.");

export const onTask = {
  nudge: (slug, key) =>
    confirmed(runPath(slug, "tasks", key, "nudge"), `${key} gets it at its next turn.`, {
      title: `Nudge ${key}`,
      body: field("Message", text("text", "The agent reads this at its next turn.")),
      verb: "Send",
    }),
  accept: (slug, key) =>
    confirmed(runPath(slug, "tasks", key, "accept"), `Accepted ${key}.`, {
      title: `Accept ${key} as it is?`,
      body: h("p", "This overrules its gates, on the record. The landing check must still pass."),
      verb: "Accept",
    }),
  respawn: (slug, key) =>
    confirmed(
      runPath(slug, "tasks", key, "respawn"),
      `Respawned ${key}.`,
      {
        title: `Respawn ${key}?`,
        body: [
          h("p", "It starts a new attempt from the work saved so far."),
          tick("cascade", "Also bring back the cancelled tasks that depend on it"),
        ],
        verb: "Respawn",
      },
      cascading,
    ),
  cancel: (slug, key) =>
    confirmed(
      runPath(slug, "tasks", key, "cancel"),
      `Cancelled ${key}.`,
      {
        title: `Cancel ${key}?`,
        body: [
          h("p", "Its agent is stopped. Its work stays on its branch, and you can respawn it."),
          tick("cascade", "Also cancel the tasks that depend on it"),
        ],
        verb: "Cancel the task",
        danger: true,
      },
      cascading,
    ),
};

export const onLine = {
  pause: (slug, name) =>
    send(runPath(slug, "lines", name, "pause"), `${name} starts no further round.`),
  resume: (slug, name) => send(runPath(slug, "lines", name, "resume"), `Resumed ${name}.`),
  stop: (slug, name) =>
    confirmed(runPath(slug, "lines", name, "stop"), `Closed ${name}.`, {
      title: `Close ${name}?`,
      body: h("p", "Its present round is stopped. Moving it to a node opens it again."),
      verb: "Close the line",
      danger: true,
    }),
  goto: (slug, name, nodes) =>
    confirmed(runPath(slug, "lines", name, "goto"), `Moved ${name}.`, {
      title: `Move ${name}`,
      body: field(
        "To the node",
        h(
          "select",
          { name: "node" },
          nodes.map((n) => h("option", n)),
        ),
      ),
      verb: "Move",
    }),
};
