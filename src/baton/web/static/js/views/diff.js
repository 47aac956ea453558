// A change, file by file.

import { runPath } from "../api.js";
import { count } from "../format.js";
import { chosen } from "../memory.js";
import { h } from "../view.js";
import { empty, fetched, fold, limited } from "./parts.js";

const FILES_SHOWN = 20;
const LINES_SHOWN = 300;
const SIGNS = { added: "+", removed: "−", same: " " };

const pathOf = (slug, query) => `${runPath(slug, "changes")}?${new URLSearchParams(query)}`;

/**
 * The change that `query` names: `{}` for the run's, or `{ task }`, `{ turn }` or `{ commit }`.
 *
 * `nothing` is shown if it is empty. With `onLine(file, line)`, each line's number is a button.
 * `below(file, line)` gives what to draw under a line.
 */
export const changes = (slug, query, version, options) =>
  fetched(pathOf(slug, query), version, (data) => diff(slug, query, data, options));

export function diff(slug, query, data, { nothing = empty("No change"), ...hooks } = {}) {
  if (!data.fileCount) return nothing;
  const name = pathOf(slug, query);
  const unlisted = data.fileCount - data.files.length;

  function fileCard(file) {
    const id = `${name} ${file.path}`;
    const [open] = chosen(`fold ${id}`, Boolean(file.hunks));
    // A large change comes without its lines, and each file is fetched when it is opened.
    const later = () =>
      fetched(pathOf(slug, { ...query, path: file.path }), data.new, ({ files }) =>
        files.map((whole) => patch(id, whole, hooks)),
      );
    return fold(
      ".file",
      id,
      open,
      heading(file),
      open && (file.hunks ? patch(id, file, hooks) : later()),
    );
  }
  return [
    h("p.diff-total", count(data.fileCount, "file"), tally(data)),
    h(".stack", limited(name, data.files, fileCard, FILES_SHOWN)),
    unlisted > 0 && h("p.why", `${count(unlisted, "more file")} changed, too many to list here.`),
  ];
}

const tally = ({ added, removed }) =>
  h("span.tally", h("span.added", `+${added}`), h("span.removed", `−${removed}`));

const heading = (file) =>
  h(
    "summary",
    { "data-item": true },
    h("code", file.change === "renamed" && `${file.oldPath} → `, file.path),
    file.change !== "modified" && h("small.tag", file.change),
    !file.binary && tally(file),
  );

function patch(id, file, { onLine, below }) {
  const note = (text) => h(".hunk", text);
  const number = (line) => {
    const shown = line.new ?? line.old;
    const label = `Comment on ${line.new ? "line" : "removed line"} ${shown} of ${file.path}`;
    return onLine
      ? h("button.number", {
          "data-number": shown,
          "aria-label": label,
          onclick: () => onLine(file, line),
        })
      : h("span.number", { "data-number": shown });
  };
  const row = (line) =>
    line.kind
      ? [
          h(
            `.${line.kind}`,
            { "data-sign": SIGNS[line.kind] },
            number(line),
            line.text,
            line.ending && h("small.tag", line.ending),
          ),
          below?.(file, line),
        ]
      : note(line.heading);
  const rows = (file.hunks ?? []).flatMap((hunk) => [hunk, ...hunk.lines]);
  return h(
    ".patch",
    file.notes.map(note),
    limited(id, rows, row, LINES_SHOWN),
    file.cut && note("The rest of this file's change is too long to show here."),
  );
}
