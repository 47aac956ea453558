// Preact, with a shorter way to describe an element. A string is only ever a text node.

import { Component, createElement } from "../vendor/preact.js";

export { render } from "../vendor/preact.js";
export * from "../vendor/preact-hooks.js";

const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** `h("a.row.done", { href }, "text")`, or `h(Component, props)`. The props may be left out. */
export function h(type, ...rest) {
  const props = rest[0]?.constructor === Object ? rest.shift() : {};
  if (typeof type !== "string") return createElement(type, props, ...legible(rest));
  const [tag, ...classes] = type.split(".");
  if (classes.length) props.class = classes.filter(Boolean).join(" ");
  return createElement(tag || "div", props, ...legible(rest));
}

/** The component, drawn again only when one of its props is another value. */
export const memo = (draw) =>
  class extends Component {
    shouldComponentUpdate(next) {
      return Object.keys(next).some((name) => next[name] !== this.props[name]);
    }
    render(props) {
      return draw(props);
    }
  };

/** Spells out the characters that could hide or reorder text. */
function legible(child) {
  if (Array.isArray(child)) return child.map(legible);
  if (typeof child !== "string") return child;
  const spelt = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return child.replace(/\r(?=\n|$)/g, "").replace(CONTROLS, spelt) || null;
}
