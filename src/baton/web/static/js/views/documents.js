// Prompts, handoffs and diffs. Every character is shown as it was written; lines only get a tint.

import { count } from "../format.js";
import { h } from "../view.js";
import { empty, fold, limited } from "./parts.js";

const LINES_SHOWN = 1500;
const FILES_OPEN = 20;
const parsed = new WeakMap();

export function prose({ text }) {
  if (!text.trim()) return empty("It is empty");
  const line = (each) => h(/^#{1,4} /.test(each) ? "span.heading" : "span", `${each}\n`);
  return h(".prose", limited("prose", text.trimEnd().split("\n"), line, LINES_SHOWN));
}

/** False for an empty diff. */
export function diff(data) {
  if (!parsed.has(data))
    parsed.set(
      data,
      data.text
        .split(/^(?=diff --git )/m)
        .filter(Boolean)
        .map(file),
    );
  const files = parsed.get(data);
  const sum = (field) => files.reduce((all, each) => all + each[field], 0);
  return (
    files.length > 0 && [
      h("p.diff-total", count(files.length, "file"), tally(sum("added"), sum("removed"))),
      h(".stack", limited("files", files, fileCard, FILES_OPEN)),
    ]
  );
}

function file(patch) {
  const [first, ...rest] = patch.replace(/\n$/, "").split("\n");
  const body = rest.findIndex((line) => line.startsWith("@@"));
  const head = body < 0 ? rest : rest.slice(0, body);
  const notes = head.filter((line) => !/^(index|---|\+\+\+) /.test(line));
  const lines = numbered(body < 0 ? [] : rest.slice(body));
  const counted = (kind) => lines.filter((line) => line.kind === kind).length;
  return {
    name: first.match(/ "?b\/(.*?)"?$/)?.[1] ?? first,
    lines: [...notes.map((text) => ({ kind: "hunk", text })), ...lines],
    added: counted("added"),
    removed: counted("removed"),
  };
}

/** Each line with its number in the new file. */
function numbered(lines) {
  let next = 0;
  return lines.map((text) => {
    const kind = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" }[text[0]] ?? "same";
    if (text[0] === "@") next = Number(text.match(/\+(\d+)/)[1]);
    return { kind, text, number: kind === "added" || kind === "same" ? next++ : null };
  });
}

const tally = (added, removed) =>
  h("span.tally", h("span.added", `+${added}`), h("span.removed", `−${removed}`));

function fileCard({ name, lines, added, removed }) {
  const line = ({ kind, text, number }) => h(`.${kind}`, { "data-number": number }, text);
  return fold(
    ".file",
    name,
    true,
    h("summary", { "data-item": true }, h("code", name), tally(added, removed)),
    h(".patch", limited(`file ${name}`, lines, line, 300)),
  );
}
