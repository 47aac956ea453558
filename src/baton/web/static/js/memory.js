// What the user has typed, chosen and scrolled to. It is kept here and not in any element, so it
// lasts as long as the tab, whatever is drawn meanwhile.

import { change, state } from "./state.js";

const STORED = "baton.memory";

export const memory = new Map(JSON.parse(sessionStorage.getItem(STORED)));

document.addEventListener("visibilitychange", () =>
  sessionStorage.setItem(STORED, JSON.stringify([...memory])),
);

/** `[value, set]`, the same on every page. `set()` forgets it. */
export function kept(name, initial) {
  function set(value) {
    if (value === undefined) memory.delete(name);
    else memory.set(name, value);
    change();
  }
  return [memory.get(name) ?? initial, set];
}

/** Like `kept`, for a choice that belongs to the present page, such as a filter. */
export const chosen = (name, initial) => kept(`${state.route.place} ${name}`, initial);

/** The props of a field whose text is kept under `name`. */
export function draft(name) {
  const [value, set] = kept(name, "");
  return { value, "data-draft": name, oninput: (event) => set(event.target.value || undefined) };
}
