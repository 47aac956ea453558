// Data that a view fetches for itself, for as long as it is on the page.

import { get } from "./api.js";
import { state } from "./state.js";
import { useLayoutEffect, useMemo, useReducer } from "./view.js";

/**
 * `{ data, error }`, both unset at first. It is loaded again when `version` changes or the
 * connection comes back, and keeps its old value meanwhile. `load` is given the old data.
 */
export function useResource(path, version, load = () => get(path)) {
  const [, redraw] = useReducer(() => ({}));
  const entry = useMemo(() => ({}), [path]);
  const live = state.connection === "live";
  useLayoutEffect(() => {
    entry.next = live && load;
    if (!entry.loading) refresh(entry, redraw);
    return () => (entry.next = null);
  }, [entry, version, live]);
  return entry;
}

async function refresh(entry, redraw) {
  entry.loading = true;
  while (entry.next) {
    const [load, began] = [entry.next, performance.now()];
    entry.next = null;
    try {
      Object.assign(entry, { data: await load(entry.data), error: null });
    } catch (error) {
      Object.assign(entry, { data: null, error: error.message });
    }
    redraw();
    // What is slow to load is loaded less often.
    await new Promise((wake) => setTimeout(wake, performance.now() - began));
  }
  entry.loading = false;
}
