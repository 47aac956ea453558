// A plan or board that waits to be approved.

import { runPath } from "../api.js";
import { h } from "../view.js";
import { fetched, limited, pairs, worded } from "./parts.js";

/** The question's text changes with the draft, so an edit to the file shows at once. */
export const draftOutline = ({ run, details }) => fetched(runPath(run, "draft"), details, outline);

const outline = ({ file, summary, criteria, facts, steps, questions }) =>
  h(
    ".draft",
    summary && h("p", summary),
    listed("It is done when", criteria),
    pairs(facts),
    h(
      "ol",
      limited(`steps ${file}`, steps, (each) => step(file, each)),
    ),
    listed("It will ask you", questions),
    h("p.why", "You can also edit ", h("code", file), " before you approve it."),
  );

const step = (file, { title, text, facts, entries }) =>
  h(
    "li",
    { key: title },
    h("h3", title),
    text && h("p", text),
    pairs(facts),
    h(".entries", limited(`${file} ${title}`, entries, entry)),
  );

const entry = ({ name, kind, text, facts }) =>
  h(
    "article",
    { key: name, "aria-label": name },
    h("header", h("strong", name), h("small", kind)),
    text && h("p", worded(text)),
    pairs(facts),
  );

const listed = (title, items) =>
  items.length > 0 &&
  h(
    "div",
    h("h3", title),
    h(
      "ul",
      items.map((item) => h("li", worded(item))),
    ),
  );
