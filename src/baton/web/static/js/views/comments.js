// Feedback on a run: comments are drafted one by one, and sent together.

import { post, runPath } from "../api.js";
import { ask, submitOnControlEnter, toast } from "../dialog.js";
import { count } from "../format.js";
import { draft, kept, memory } from "../memory.js";
import { runLink, taskLink } from "../route.js";
import { h } from "../view.js";
import { badge, button, fetched, limited, section, worded } from "./parts.js";

// A draft is `{ id, commit, path, line, oldLine, quote }`, and its text is kept under its id.
const drafted = (slug) => kept(`comments ${slug}`, []);
const textName = ({ id }) => `comment ${id}`;
const placeOf = ({ path, line }) => (line ? `${path}:${line}` : path);

/** A large diff is slow to draw, so a key redraws it only when a draft is begun or emptied. */
function typed(comment) {
  const name = textName(comment);
  const props = draft(name);
  const oninput = (event) =>
    memory.get(name)?.trim() && event.target.value.trim()
      ? memory.set(name, event.target.value)
      : props.oninput(event);
  return { ...props, oninput };
}

/** The options of `diff` that let the user comment on a change whose new side is `commit`. */
export function commenting(slug, commit) {
  const [drafts, setDrafts] = drafted(slug);
  // Not by commit, so that a draft stays under its line when other work lands.
  const draftAt = (file, line) =>
    drafts.find(
      (each) =>
        each.path === file.path &&
        each.quote === line.text &&
        (line.new ? each.line === line.new : !each.line && each.oldLine === line.old),
    );
  function onLine(file, line) {
    const { id = crypto.randomUUID() } = draftAt(file, line) ?? {};
    const place = { path: file.path, line: line.new, oldLine: line.old, quote: line.text };
    if (!draftAt(file, line)) setDrafts([...drafts, { id, commit, ...place }]);
    // The box is drawn before any timer fires.
    setTimeout(() => document.querySelector(`[data-draft="${textName({ id })}"]`)?.focus());
  }
  function below(file, line) {
    const comment = draftAt(file, line);
    return comment && editor(slug, comment);
  }
  return { onLine, below };
}

function forget(slug, comments) {
  const [drafts, setDrafts] = drafted(slug);
  for (const comment of comments) memory.delete(textName(comment));
  setDrafts(drafts.filter(({ id }) => !comments.some((each) => each.id === id)));
}

const editor = (slug, comment) =>
  h(
    "form.comment",
    {
      key: comment.id,
      tabindex: -1,
      "data-item": true,
      onkeydown: submitOnControlEnter,
      onsubmit: (event) => offerToSend(event, slug),
    },
    h("textarea", {
      ...typed(comment),
      rows: 1,
      placeholder: "What should change here?",
      "aria-label": `Your comment on ${placeOf(comment)}`,
    }),
    button("Discard", () => forget(slug, [comment])),
  );

const general = (slug) => ({ id: `general ${slug}` });

/** What would be sent now. */
const written = (slug) =>
  [...drafted(slug)[0], general(slug)]
    .map((comment) => ({ ...comment, text: memory.get(textName(comment)) ?? "" }))
    .filter(({ text }) => text.trim());

function offerToSend(event, slug) {
  event.preventDefault();
  const comments = written(slug);
  if (!comments.length) return toast("Write a comment first.", { failed: true });
  const item = (each) => h("li", h("code", placeOf(each) ?? "The whole run"), h("p", each.text));
  async function submit() {
    const sent = comments.map(({ text, commit, path, line, quote }) => ({
      text,
      commit,
      path,
      line,
      quote,
    }));
    toast((await post(runPath(slug, "revise"), { comments: sent, batch })).said);
    forget(slug, [...drafted(slug)[0], general(slug)]);
    memory.delete(`batch ${slug}`);
    location.hash = runLink(slug, "review");
  }
  // It names these comments until they are through, so that sending them again repeats none.
  const [batch, keepBatch] = kept(`batch ${slug}`, crypto.randomUUID());
  keepBatch(batch);
  ask({
    title: `Send ${count(comments.length, "comment")}?`,
    body: [
      h("ul.to-send", comments.map(item)),
      fetched(runPath(slug, "feedback"), 0, ({ consequence }) => h("p", worded(consequence))),
    ],
    verb: "Send",
    submit,
  });
}

/** The box for feedback on the whole run, and the button that sends every draft. */
export function composer(slug) {
  const waiting = written(slug).length;
  return h(
    waiting ? "form.composer.pending" : "form.composer",
    {
      key: "composer",
      onkeydown: submitOnControlEnter,
      onsubmit: (event) => offerToSend(event, slug),
    },
    h("textarea", {
      ...typed(general(slug)),
      rows: 1,
      placeholder: "Feedback on the whole run",
      "aria-label": "Feedback on the whole run",
    }),
    h("button.primary", waiting ? `Send ${count(waiting, "comment")}` : "Send"),
  );
}

/** The drafts, and all that has been sent with what came of it. */
export function feedback(run, version) {
  const [drafts] = drafted(run.slug);
  const draftRow = (comment) =>
    h(
      "article.remark",
      { key: comment.id },
      h("header", h("small.tag", "Draft"), h("code", placeOf(comment))),
      h("pre", comment.quote),
      editor(run.slug, comment),
    );
  return fetched(runPath(run.slug, "feedback"), version, ({ comments }) => {
    const sent = limited("feedback", comments.toReversed(), (each) => sentRow(run.slug, each), 10);
    const all = drafts.length + comments.length;
    return all > 0 && section("Feedback", all, h(".list", drafts.map(draftRow), sent));
  });
}

export const commitLink = (slug, commit) =>
  h("a.commit", { href: runLink(slug, "changes", { commit }) }, commit.slice(0, 8));

const sentRow = (slug, comment) =>
  h(
    "article.remark",
    { key: comment.id },
    h(
      "header",
      badge(comment),
      comment.place && h("code", comment.place),
      h("small", comment.author),
    ),
    h("p", comment.text),
    h(
      "footer",
      comment.holder
        ? h(
            "a",
            { href: taskLink(slug, comment.holder, comment.outcome && "handoff") },
            comment.why,
          )
        : comment.why,
      comment.commits.map((commit) => commitLink(slug, commit)),
    ),
  );
