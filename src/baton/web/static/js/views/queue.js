// The goals that wait for a place.

import { post } from "../api.js";
import { ask, toast } from "../dialog.js";
import { ago, joined, now } from "../format.js";
import { queueGoal } from "../kickoff.js";
import { useResource } from "../resource.js";
import { state } from "../state.js";
import { h, useLayoutEffect, useRef, useState } from "../view.js";
import { badge, button, empty, goal, limited, loaded, section, worded } from "./parts.js";

const POLL_SECONDS = 3;

export const queuePage = () => h(QueueView, { whole: true });

/** For the first page: nothing, unless a goal waits. */
export const queueSection = () => h(QueueView, { key: "queue" });

function QueueView({ whole }) {
  const [edits, setEdits] = useState(0);
  // It is read again when a dialog closes, since that may have added a goal.
  const queue = useResource(
    "queue",
    `${edits} ${Math.floor(now() / POLL_SECONDS)} ${Boolean(state.dialog)}`,
  );

  // A row loses the focus when it is moved.
  const moved = useRef();
  useLayoutEffect(() => {
    if (document.activeElement === document.body) moved.current?.focus();
  }, [queue.data]);

  async function send(path, body) {
    moved.current = document.activeElement.closest(".queued");
    toast((await post(`queue/${path}`, body)).said);
    setEdits((before) => before + 1);
  }
  const attempt = (path, body) =>
    send(path, body).catch((error) => toast(error.message, { failed: true }));
  const remove = ({ id, title }, removal) =>
    ask({
      title: `Remove ${id}?`,
      body: [h("p", h("strong", title)), h("p", removal)],
      verb: "Remove",
      danger: true,
      submit: () => send(`${id}/remove`),
    });

  function list({ entries, standing, stalled, removal }) {
    const row = (entry) => {
      const { id, position } = entry;
      const move = (label, to) =>
        to >= 1 && to <= entries.length && to !== position
          ? button(label, () => attempt(`${id}/move`, { position: to }))
          : h("button", { key: label, disabled: true }, label);
      return h(
        "article.queued",
        { key: id, "aria-label": id, tabindex: -1, "data-item": true },
        h("b", position),
        h(
          "div",
          goal(entry.title, entry.text, id),
          h("small", joined(id, ...entry.options, `queued ${ago(entry.queuedAt)}`)),
          entry.problem && h("p.problem", badge(entry), worded(entry.problem)),
        ),
        h(
          ".actions",
          move("First", 1),
          move("Up", position - 1),
          move("Down", position + 1),
          button("Remove", () => remove(entry, removal)),
        ),
      );
    };
    return [
      stalled &&
        h(
          ".notice",
          h("p", stalled),
          button("Try again", () => attempt("retry")),
        ),
      entries.length
        ? h(".list", limited("queue", entries, row, whole ? 50 : 5))
        : empty("The queue is empty", "Goals that you queue start in order, as places come free."),
      h("p.why", joined(...standing)),
    ];
  }

  if (!whole) {
    const waiting = queue.data?.entries.length;
    return waiting > 0 && section("Queued", waiting, list(queue.data));
  }
  const add = button("Add a goal", queueGoal, "primary");
  return [h("header", h(".title", h("h1", "Queue"), h(".actions", add))), loaded(queue, list)];
}
