// The modal dialog, and the toast that says how an action went.

import { h, patch } from "./dom.js";

const dialog = document.getElementById("dialog");
const toastBox = document.getElementById("toast");
let toastTimer;

export function toast(text, { failed = false } = {}) {
  patch(toastBox, [h(failed ? "p.failed" : "p", text)]);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => patch(toastBox, []), failed ? 10000 : 3000 + 40 * text.length);
}

/**
 * Shows a form. `submit` gets its fields; if it throws, the form stays, with all that was typed.
 * With no `submit`, the dialog only informs.
 */
export function ask({ title, body, verb, danger, submit }) {
  const draw = ({ busy, error } = {}) => {
    const close = { type: "button", onclick: () => dialog.close() };
    const form = h(
      "form",
      { onsubmit, onkeydown: submitOnControlEnter },
      h("h2", { id: "dialog-title" }, title),
      h(".fields", body),
      error && h("p.error", { role: "alert" }, error),
      h(
        "footer",
        h("button", close, submit ? "Back" : "Close"),
        submit && h(danger ? "button.danger" : "button.primary", { disabled: busy }, verb),
      ),
    );
    patch(dialog, [form]);
  };

  async function onsubmit(event) {
    event.preventDefault();
    const form = event.target;
    if (form.querySelector(":disabled")) return;
    const fields = Object.fromEntries(new FormData(form));
    draw({ busy: true });
    try {
      await submit(fields);
      if (form.isConnected) dialog.close();
    } catch (error) {
      if (form.isConnected && dialog.open) draw({ error: error.message });
      else toast(error.message, { failed: true });
    }
  }

  patch(dialog, []);
  draw();
  dialog.showModal();
}

export function submitOnControlEnter(event) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.currentTarget.requestSubmit();
  }
}

export const isAsking = () => dialog.open;
