// All that the page knows. Change it with `change`, and the page is drawn again.

export const state = {
  /** What the address names; see route.js. */
  route: null,
  /** "connecting", "live", "offline" or "locked". */
  connection: "connecting",
  /** Why the last link with a token did not let this browser in. */
  refusedLink: null,
  project: "",
  /** A card for each run; null until the first update. */
  runs: null,
  unreadable: {},
  /** The queued goals that cannot start. */
  heldGoals: [],
  /** The last activity of each turn in flight, by the turn's id. */
  activity: {},
  /** The report on the run that is open, with its tasks in a Map by key. */
  run: null,
  dialog: null,
  toast: null,
};

let draw = () => {};

export function onChange(listener) {
  draw = listener;
}

export function change(changes = {}) {
  Object.assign(state, changes);
  draw();
}
