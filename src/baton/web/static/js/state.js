// All that the page knows. Change it with `change`, and the page is drawn again.

export const state = {
  /** "connecting", "live", "offline" or "locked". */
  connection: "connecting",
  project: "",
  /** A card for each run; null until the first update. */
  runs: null,
  unreadable: {},
  /** The last activity of each turn in flight, by the turn's id. */
  activity: {},
  /** The report on the run that is open, with its tasks in a Map by key. */
  run: null,
  /** What the user has chosen on this page, such as a filter. Emptied when they leave it. */
  page: {},
};

let draw = () => {};
let due = false;

export function onChange(listener) {
  draw = listener;
}

export function change(changes = {}) {
  Object.assign(state, changes);
  if (due) return;
  due = true;
  // A hidden tab gets no frames, but its title still counts what needs the user.
  (document.hidden ? setTimeout : requestAnimationFrame)(() => {
    due = false;
    draw();
  });
}

export function choose(choices) {
  change({ page: { ...state.page, ...choices } });
}
