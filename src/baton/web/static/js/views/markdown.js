// Markdown, which the server has parsed into a few harmless kinds of element.

import { h } from "../view.js";

export const markdown = (nodes) => h(".markdown", nodes.map(element));

function element(node) {
  if (typeof node === "string") return node;
  const { href, start } = node.attrs ?? {};
  // A link's words are the agent's, so its title shows where it really leads.
  const props = href ? { href, title: href, target: "_blank", rel: "noreferrer" } : { start };
  // The page has the first two levels of heading.
  const tag = node.tag.replace(/^h(\d)$/, (_, level) => `h${Math.min(6, Number(level) + 2)}`);
  return h(tag, props, node.children?.map(element));
}
