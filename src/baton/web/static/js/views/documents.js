// Prompts and handoffs.

import { chosen } from "../memory.js";
import { h } from "../view.js";
import { markdown } from "./markdown.js";
import { empty, limited } from "./parts.js";

const LINES_SHOWN = 1500;

/** Every character as it was written. Headings only get a tint. */
export function prose({ text }) {
  if (!text.trim()) return empty("It is empty");
  const line = (each) => h(/^#{1,4} /.test(each) ? "span.heading" : "span", `${each}\n`);
  return h(".prose", limited("prose", text.trimEnd().split("\n"), line, LINES_SHOWN));
}

export function handoff(data) {
  if (!data.markdown?.length) return prose(data);
  const [source, setSource] = chosen("source", false);
  const onchange = (event) => setSource(event.target.checked);
  return h(
    ".document",
    h("label.tick", h("input", { type: "checkbox", checked: source, onchange }), "As written"),
    source ? prose(data) : h(".prose", markdown(data.markdown)),
  );
}
