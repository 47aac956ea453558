// Coming back to where the user was: in the page, and in the parts of it that scroll.

import { memory } from "./memory.js";
import { state } from "./state.js";
import { useLayoutEffect, useRef } from "./view.js";

const USER_EVENTS = ["wheel", "pointerdown", "keydown"];
let visit = null;
let returning = null;

history.scrollRestoration = "manual";
document.addEventListener("visibilitychange", leave, { capture: true });

export const focusPage = () => document.querySelector("main")?.focus({ preventScroll: true });

/** Notes the scroll and the focus of the history entry that is on show. */
export function leave() {
  const focused = document.activeElement?.closest("main *");
  const name = ["data-draft", "href"].find((each) => focused?.hasAttribute(each));
  const focus = name && `main [${name}="${CSS.escape(focused.getAttribute(name))}"]`;
  if (visit) memory.set(visit, { top: scrollY, focus });
}

/** Back and Forward return to what `leave` noted. A link to another page starts at its top. */
export function arrive({ samePlace }) {
  returning?.abort();
  if (!history.state) history.replaceState(`visit ${Math.random()}`, "");
  visit = history.state;
  if (!samePlace) {
    scrollTo(0, 0);
    focusPage();
  }
  if (memory.has(visit)) returnTo(memory.get(visit));
}

/** A page fills in as its data arrives, so this tries until it succeeds or the user moves. */
function returnTo({ top, focus }) {
  const attempt = (returning = new AbortController());
  const { signal } = attempt;
  const growth = new ResizeObserver(() => {
    const field = focus && document.querySelector(focus);
    field?.focus({ preventScroll: true });
    scrollTo(0, top);
    if (Math.abs(scrollY - top) < 1 && (field || !focus)) attempt.abort();
  });
  growth.observe(document.querySelector("main") ?? document.body);
  signal.onabort = () => growth.disconnect();
  for (const type of USER_EVENTS) addEventListener(type, () => attempt.abort(), { signal });
}

/** The props of an element that keeps its scroll. `first` places it when there is none to keep. */
export function useKeptScroll(name, first) {
  const ref = useRef();
  const key = `${state.route.place} scroll ${name}`;
  useLayoutEffect(() => {
    if (memory.has(key)) ref.current.scrollTo(...memory.get(key));
    else first?.(ref.current);
  }, [key]);
  return { ref, onscroll: ({ target }) => memory.set(key, [target.scrollLeft, target.scrollTop]) };
}

/** Brings `element` into sight. Unlike `scrollIntoView`, it leaves the page where it is. */
export function reveal(scroller, element) {
  if (!element) return;
  const [room, box] = [scroller, element].map((each) => each.getBoundingClientRect());
  const shift = (start, end) =>
    box[start] >= room[start] && box[end] <= room[end]
      ? 0
      : (box[start] + box[end] - room[start] - room[end]) / 2;
  scroller.scrollBy(shift("left", "right"), shift("top", "bottom"));
}
