// Views describe elements with `h`, and `patch` brings the page into line with a description.
// A string is only ever a text node, and elements are kept, with their focus and what was typed.

const SVG_TAGS = new Set(["svg", "path"]);
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const descriptions = new WeakMap();
const keys = new WeakMap();

/** `h("a.row.done", { href }, "text")`. Special props: `key`, `style`, `mounted`, `on...`. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const props = rest[0]?.constructor === Object && !rest[0].tag ? rest.shift() : {};
  if (classes.length) props.class = classes.join(" ").trim();
  return { tag: tag || "div", props, children: rest.flat(Infinity) };
}

/** Gives the same description for the same arguments, which `patch` then skips. */
export function remembered(describe) {
  const known = new WeakMap();
  return (subject, ...rest) => {
    const last = known.get(subject);
    if (last?.rest.every((value, n) => value === rest[n])) return last.description;
    const description = describe(subject, ...rest);
    known.set(subject, { rest, description });
    return description;
  };
}

export function patch(parent, children) {
  const old = [...parent.childNodes];
  const present = new Map(old.map((node) => [keys.get(node), node]));
  const nodes = children.map((child, position) => {
    // A key is always a string, so that it is never taken for a position.
    const key = child?.props?.key?.toString() ?? position;
    let node = present.get(key);
    if (node && descriptions.get(node)?.tag === child?.tag) present.delete(key);
    else keys.set((node = create(child)), key);
    update(node, child);
    return node;
  });
  const kept = new Set(nodes);
  for (const node of old) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function create(child) {
  if (!child?.tag) return document.createTextNode("");
  if (SVG_TAGS.has(child.tag)) {
    return document.createElementNS("http://www.w3.org/2000/svg", child.tag);
  }
  return document.createElement(child.tag);
}

function update(node, child) {
  const before = descriptions.get(node);
  if (before === child) return;
  descriptions.set(node, child);
  if (!child?.tag) {
    node.data = child || child === 0 ? legible(String(child)) : "";
    return;
  }
  for (const name in { ...before?.props, ...child.props }) {
    if (child.props[name] !== before?.props[name]) setProp(node, name, child.props[name]);
  }
  patch(node, child.children);
}

function setProp(node, name, value) {
  if (name === "key") return;
  if (name === "mounted") queueMicrotask(() => value(node));
  else if (name.startsWith("on")) node[name] = value;
  else if (name === "style") node.style.cssText = value ?? "";
  else if (value === false || value == null) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}

/** Spells out the characters that could hide or reorder text. */
function legible(text) {
  const spelt = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/\r(?=\n|$)/g, "").replace(CONTROLS, spelt);
}
