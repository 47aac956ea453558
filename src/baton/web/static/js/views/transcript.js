// What an agent says and does in one turn, as it happens.

import { get, runPath } from "../api.js";
import { h, remembered } from "../dom.js";
import { clock, plain } from "../format.js";
import { resource } from "../resource.js";
import { choose, state } from "../state.js";
import { empty, icon, loaded } from "./parts.js";

// Unless the user asks for the whole, a long transcript shows its end.
const TAIL_BYTES = 100_000;
const TAIL_ENTRIES = 2000;

export function transcript(slug, task, turn) {
  if (!turn) return empty("No turn yet", `${task.key} ${task.why}.`);
  const path = runPath(slug, "turns", turn, "transcript");
  const going = task.turnStartedAt && turn === task.runId;
  const whole = state.page.whole === turn;
  const version = going && state.activity[turn]?.at;
  const found = resource(`${path} ${whole}`, version, (known) => readOn(path, whole, known));
  return loaded(found, ({ entries, cut }) => {
    if (!entries.length && !going) return empty("The agent printed nothing in this turn");
    return h(
      ".transcript",
      { key: turn, role: "log", "aria-label": "Transcript", tabindex: 0 },
      h(
        "div",
        cut &&
          h(
            "button.more",
            { key: "more", onclick: () => choose({ whole: turn }) },
            "Show from the start",
          ),
        entries.map((each) => entry(each)),
        going && h(".entry.working", { key: "working" }, icon("moving"), h("p", "Working")),
      ),
    );
  });
}

async function readOn(path, whole, known) {
  let { entries = [], cut = false, offset = 0, read = 0 } = known ?? {};
  for (;;) {
    const fromTheEnd = !offset && !whole;
    const more = await get(`${path}?offset=${fromTheEnd ? -TAIL_BYTES : offset}`);
    entries = entries.concat(more.entries.map((each) => ({ ...each, key: `entry ${read++}` })));
    cut ||= !whole && ((fromTheEnd && more.offset > TAIL_BYTES) || entries.length > TAIL_ENTRIES);
    offset = more.offset;
    if (!whole) entries = entries.slice(-TAIL_ENTRIES);
    if (!more.entries.length) return { entries, cut, offset, read };
  }
}

const entry = remembered(({ key, kind, text, at }) =>
  h(`.entry.${kind}`, { key }, h("time", clock(at)), h("p", plain(text))),
);
