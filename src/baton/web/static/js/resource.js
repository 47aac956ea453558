// Data that a view fetches for itself, for as long as it is on the page.

import { get } from "./api.js";
import { change, state } from "./state.js";

const STALE = Symbol("stale");
let shown = new Map();
let wanted = new Map();

/**
 * `{ data, error }`, both unset at first. It is loaded again when `version` changes, and keeps its
 * old value meanwhile. `load` is given the old data.
 */
export function resource(path, version, load = () => get(path)) {
  const entry = wanted.get(path) ?? shown.get(path) ?? { version: STALE };
  wanted.set(path, entry);
  if (state.connection !== "live") entry.version = STALE;
  else if (entry.version !== version && !entry.loading) refresh(entry, version, load);
  return entry;
}

async function refresh(entry, version, load) {
  const began = performance.now();
  Object.assign(entry, { version, loading: true });
  try {
    Object.assign(entry, { data: await load(entry.data), error: null });
  } catch (error) {
    Object.assign(entry, { data: null, error: error.message });
  }
  change();
  // What is slow to load is loaded less often.
  await new Promise((wake) => setTimeout(wake, performance.now() - began));
  entry.loading = false;
  change();
}

/** Call after each drawing, to drop what it did not ask for. */
export function dropUnused() {
  [shown, wanted] = [wanted, new Map()];
}
