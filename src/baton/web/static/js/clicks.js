// A double click is one action. Its second half is dropped before anything sees it, because by then
// another button may lie under the pointer.

const DOUBLE_MS = 500;
const NEAR_PIXELS = 8;
let last = null;

const near = (event) => last && Math.hypot(event.x - last.x, event.y - last.y) < NEAR_PIXELS;

function onClick(event) {
  // A click that a key or a script made has a count of 0.
  if (!event.detail || !event.target.closest("a, button:not([data-repeats])")) return;
  // Not every touch screen counts taps.
  if (event.detail > 1 || (near(event) && event.timeStamp - last.timeStamp < DOUBLE_MS)) {
    event.preventDefault();
    event.stopPropagation();
  } else last = event;
}

export function dropRepeatedPresses() {
  addEventListener("click", onClick, { capture: true });
  addEventListener("pointermove", (event) => near(event) || (last = null));
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) {
      event.preventDefault();
    }
  });
}
