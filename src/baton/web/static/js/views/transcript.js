// What an agent says and does in one turn, as it happens.

import { get, runPath } from "../api.js";
import { clock, plain } from "../format.js";
import { chosen } from "../memory.js";
import { useResource } from "../resource.js";
import { useKeptScroll } from "../scrolling.js";
import { state } from "../state.js";
import { h, memo, useLayoutEffect, useRef } from "../view.js";
import { empty, icon, loaded } from "./parts.js";
import { noTurn } from "./turns.js";

// Unless the user asks for the whole, a long transcript shows its end.
const TAIL_BYTES = 100_000;
const TAIL_ENTRIES = 2000;

export function transcript(slug, task, turn) {
  if (!turn) return noTurn(task);
  return h(Transcript, { key: turn, slug, turn, going: task.turnStartedAt && turn === task.runId });
}

function Transcript({ slug, turn, going }) {
  const path = runPath(slug, "turns", turn, "transcript");
  const [whole, setWhole] = chosen(`whole ${turn}`, false);
  const version = going && state.activity[turn]?.at;
  const found = useResource(`${path} ${whole}`, version, (known) => readOn(path, whole, known));
  return loaded(found, ({ entries, cut }) =>
    entries.length || going
      ? h(Log, { turn, entries, going, showAll: cut && (() => setWhole(true)) })
      : empty("The agent printed nothing in this turn"),
  );
}

/** It follows new entries until the reader scrolls up. */
function Log({ turn, entries, going, showAll }) {
  const { ref, onscroll } = useKeptScroll(turn);
  const [following, setFollowing] = chosen(`following ${turn}`, true);
  const top = useRef(0);
  // Only for new entries: setting the scroll would cancel one that the reader has just begun.
  useLayoutEffect(() => {
    if (following) ref.current.scrollTop = ref.current.scrollHeight;
    top.current = ref.current.scrollTop;
  }, [entries.length, entries.at(-1)?.key, going]);
  function note(event) {
    const { scrollTop, scrollHeight, clientHeight } = event.target;
    const follows =
      scrollHeight - scrollTop - clientHeight < 2 || (following && scrollTop >= top.current);
    if (follows !== following) setFollowing(follows);
    top.current = scrollTop;
    onscroll(event);
  }
  return h(
    ".transcript",
    {
      ref,
      onscroll: note,
      role: "log",
      "aria-label": "Transcript",
      tabindex: 0,
      "data-item": true,
    },
    showAll && h("button.more", { onclick: showAll }, "Show from the start"),
    entries.map((entry) => h(Entry, { key: entry.key, entry })),
    going && h(".entry.working", icon("moving"), h("p", "Working")),
  );
}

async function readOn(path, whole, known) {
  let { entries = [], cut = false, offset = 0, read = 0 } = known ?? {};
  for (;;) {
    const fromTheEnd = !offset && !whole;
    const more = await get(`${path}?offset=${fromTheEnd ? -TAIL_BYTES : offset}`);
    entries = entries.concat(more.entries.map((each) => ({ ...each, key: read++ })));
    cut ||= !whole && ((fromTheEnd && more.offset > TAIL_BYTES) || entries.length > TAIL_ENTRIES);
    offset = more.offset;
    if (!whole) entries = entries.slice(-TAIL_ENTRIES);
    if (!more.entries.length) return { entries, cut, offset, read };
  }
}

const Entry = memo(({ entry: { kind, text, at } }) =>
  h(`.entry.${kind}`, h("time", clock(at)), h("p", plain(text))),
);
