// Keeps the state up to date from the server's event stream.

import { get, request } from "./api.js";
import { change, state } from "./state.js";

const RETRY_MS = 1000;
const HIDDEN_MS = 15000;
let current = null;

/** Follows all runs, and every task of the run `slug`, until it is called again. */
export async function follow(slug) {
  current?.abort();
  const { signal } = (current = new AbortController());
  if (state.run?.slug !== slug) change({ run: null });
  while (!signal.aborted) {
    const listened = await listen(slug, signal).catch(() => false);
    if (signal.aborted) return;
    if (!listened && state.connection !== "locked") change({ connection: "offline" });
    await new Promise((wake) => setTimeout(wake, document.hidden ? HIDDEN_MS : RETRY_MS));
  }
}

/** Returns true if it hung up by choice. */
async function listen(slug, signal) {
  const query = slug ? `?run=${encodeURIComponent(slug)}` : "";
  const [response, project] = await Promise.all([
    request(`events${query}`, { signal }),
    get("project"),
  ]);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let tasks = new Map();
  let unfinished = "";
  for (let chunk; !(chunk = await reader.read()).done && !signal.aborted;) {
    const events = (unfinished + chunk.value).split("\n\n");
    unfinished = events.pop();
    for (const event of events) {
      const update = JSON.parse(event.slice("data: ".length));
      if (update.run === null) tasks = new Map();
      if (update.run) {
        for (const task of update.run.tasks) tasks.set(task.key, task);
        update.run.tasks = tasks;
      }
      change({ ...update, project: project.name, connection: "live" });
    }
    // A browser allows six connections to one server, so a hidden tab does not hold one.
    if (events.length && document.hidden) return reader.cancel().then(() => true);
  }
  return false;
}
