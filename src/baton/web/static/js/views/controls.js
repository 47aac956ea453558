// Buttons for the controls that the server offers. It words them, and says which ask first.

import { post, runPath } from "../api.js";
import { ask, toast } from "../dialog.js";
import { h } from "../view.js";
import { button, fetched, worded } from "./parts.js";

const FIELD_LABELS = { text: "Message", reason: "Reason", node: "To the node" };

export const controls = (slug, offered) => offered.map((each) => control(slug, each));

export const control = (slug, offer, { kind, ...options } = {}) =>
  button(offer.label, action(slug, offer, options), kind);

/** `body` goes with whatever the dialog asks for. `done` is called once it has been carried out. */
export function action(slug, offer, { body, done }) {
  const path = `${runPath(slug)}/${offer.path}`;
  async function submit(fields) {
    toast((await post(path, { ...body, ...fields })).said);
    done?.();
    // An archived run has no page.
    if (offer.action === "archive") location.hash = "#/";
  }
  const now = () => submit().catch((error) => toast(error.message, { failed: true }));
  const askFirst = () =>
    ask({
      name: path,
      title: [offer.title, h("span.number", slug)],
      body: [h("p", worded(offer.consequence)), offer.preview && preview(slug, offer.preview)],
      fields: fieldsOf(offer),
      verb: offer.verb,
      danger: offer.danger,
      submit,
    });
  return offer.confirm || offer.field ? askFirst : now;
}

const preview = (slug, path) =>
  fetched(`${runPath(slug)}/${path}`, null, ({ said, items }) =>
    h(
      ".preview",
      h("p", said),
      h(
        "ul",
        items.map((item) => h("li", item)),
      ),
    ),
  );

function fieldsOf({ field, options, cascade }) {
  const kind = options?.length ? "choice" : "text";
  return [
    field && { kind, name: field, label: FIELD_LABELS[field], options },
    cascade && { kind: "tick", name: "cascade", label: cascade },
  ].filter(Boolean);
}
