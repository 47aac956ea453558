// The modal dialog, and the toast that says how an action went.

import { draft, memory } from "./memory.js";
import { focusPage } from "./scrolling.js";
import { change, state } from "./state.js";
import { h, useLayoutEffect, useRef, useState } from "./view.js";

let toastTimer;

export function toast(text, { failed = false } = {}) {
  change({ toast: { text, failed } });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => change({ toast: null }), failed ? 10000 : 3000 + 40 * text.length);
}

export const Toast = ({ text, failed }) =>
  h(".toast", { role: "status" }, text && h(failed ? "p.failed" : "p", text));

/**
 * Shows a dialog: `{ name, title, body, fields, verb, danger, submit }`. What is typed is kept under
 * its `name` until `submit` succeeds with the fields' values. With no `submit`, it only informs.
 */
export const ask = (dialog) => change({ dialog });

// Each kind of field. `typed` is for those that keep a draft.
const CONTROLS = {
  text: ({ name, placeholder }, typed) =>
    h("textarea", { name, placeholder, ...typed, rows: 4, required: true }),
  word: (props, typed) => h("input", { ...props, ...typed, autocomplete: "off" }),
  tick: ({ name }) => h("input", { name, type: "checkbox" }),
  // Unlike a `tick` and a `choice`, these two belong to the draft.
  "tick.kept": ({ name }, { value, oninput }) =>
    h("input", {
      name,
      type: "checkbox",
      checked: Boolean(value),
      oninput: ({ target }) => oninput({ target: { value: target.checked } }),
    }),
  pick: ({ name, options }, typed) =>
    h(
      "select",
      { name, ...typed },
      options.map(([value, label]) => h("option", { value }, label)),
    ),
  choice: (props) => h(Choice, props),
};

/** Nothing is chosen at first. What the chosen option would do is said below it. */
function Choice({ name, options }) {
  const [value, setValue] = useState("");
  return [
    h(
      "select",
      { name, required: true, value, onchange: (event) => setValue(event.target.value) },
      h("option", { value: "", hidden: true }, "Choose…"),
      options.map((each) => h("option", { value: each.value }, each.value)),
    ),
    h("p", { role: "status" }, options.find((each) => each.value === value)?.consequence),
  ];
}

export function Dialog({ dialog }) {
  const { name, title, body, fields = [], verb, danger, submit } = dialog;
  const [{ busy, error }, setOutcome] = useState({});
  const ref = useRef();
  const close = () => state.dialog === dialog && change({ dialog: null });
  useLayoutEffect(() => {
    const element = ref.current;
    element.showModal();
    return () => {
      // Closing, unlike removal, gives the focus back to where it came from, if that is still there.
      element.close();
      if (!document.activeElement.closest(".shell")) focusPage();
    };
  }, []);

  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    const form = new FormData(event.target);
    const valueOf = (field) =>
      field.kind.startsWith("tick") ? form.has(field.name) : form.get(field.name);
    setOutcome({ busy: true });
    try {
      await submit(Object.fromEntries(fields.map((field) => [field.name, valueOf(field)])));
      for (const field of fields) memory.delete(`${name} ${field.name}`);
      close();
    } catch (refusal) {
      if (state.dialog === dialog) setOutcome({ error: refusal.message });
      else toast(refusal.message, { failed: true });
    }
  }

  // Enter on a tick box would send the form, so a second Enter must land on Back.
  const onlyTicks = fields.every(({ kind }) => kind === "tick");
  const field = ({ kind, label, ...props }) =>
    h(`label.${kind}`, h("span", label), CONTROLS[kind](props, draft(`${name} ${props.name}`)));
  return h(
    "dialog",
    { ref, oncancel: close, onclose: close, "aria-labelledby": "dialog-title" },
    h(
      "form",
      { onsubmit, onkeydown: submitOnControlEnter },
      h("h2", { id: "dialog-title" }, title),
      body,
      fields.length > 0 && h(".fields", fields.map(field)),
      error && h("p.error", { role: "alert" }, error),
      h(
        "footer",
        h(
          "button",
          { type: "button", onclick: close, autofocus: onlyTicks },
          submit ? "Back" : "Close",
        ),
        submit && h(danger ? "button.danger" : "button.primary", { disabled: busy }, verb),
      ),
    ),
  );
}

export function submitOnControlEnter(event) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) {
    event.currentTarget.requestSubmit();
  }
}
