// The frame around every page: the side bar, and what to say when there is no connection.

import { Dialog, Toast } from "../dialog.js";
import { showKeys } from "../keys.js";
import { kickoff } from "../kickoff.js";
import { runLink } from "../route.js";
import { onChange, state } from "../state.js";
import { switchTheme } from "../theme.js";
import { h, useLayoutEffect, useReducer } from "../view.js";
import { byUrgency, homePage } from "./home.js";
import { allNeeds, inboxPage, needs } from "./inbox.js";
import { crumbs, empty, icon } from "./parts.js";
import { queuePage } from "./queue.js";
import { RunPage } from "./run.js";
import { TaskPage } from "./task.js";

const PAGES = { run: RunPage, task: TaskPage };
const RUNS_LISTED = 20;
const logo = () => h("img", { src: "icon.svg", alt: "", width: 24, height: 24 });

export function App() {
  const [, redraw] = useReducer(() => ({}));
  onChange(redraw);
  const { route, dialog } = state;
  const waiting = allNeeds().length;
  const name = [route.key, route.slug ?? state.project, "Baton"].filter(Boolean).join(" · ");
  const title = waiting ? `(${waiting}) ${name}` : name;
  useLayoutEffect(() => void (document.title = title), [title]);
  return [shell(route), dialog && h(Dialog, { key: dialog, dialog }), h(Toast, { ...state.toast })];
}

function shell(route) {
  if (state.connection === "locked") return locked();
  const offline = state.connection === "offline";
  return h(
    offline ? ".shell.offline" : ".shell",
    sideBar(route),
    h(
      "main",
      { tabindex: -1 },
      offline && offlineNotice(),
      h(".page", { key: route.place }, page(route)),
    ),
  );
}

function page(route) {
  if (!state.runs) return null;
  if (route.page === "home") return homePage();
  if (route.page === "inbox") return inboxPage();
  if (route.page === "queue") return queuePage();
  const card = state.runs.find((each) => each.slug === route.slug);
  if (!card) {
    const unreadable = new Map(Object.entries(state.unreadable)).get(route.slug);
    const why = unreadable ?? `${state.project} has no run called ${route.slug}.`;
    return [crumbs(["Runs", "#/"]), empty("Cannot open this run", why)];
  }
  if (state.run?.slug !== route.slug) return h(".loading", "Loading…");
  return h(PAGES[route.page], { card, run: state.run, route });
}

function sideBar(route) {
  const runs = byUrgency(state.runs ?? []);
  const alert = ({ length }) => length > 0 && h("b.alert", length);
  const link = (href, current, ...content) =>
    h("a", { key: href, href, "aria-current": current ? "page" : null }, content);
  const runItem = (card) => {
    const name = h("span", { title: card.state }, card.slug);
    return link(
      runLink(card.slug),
      card.slug === route.slug,
      icon(card.group),
      name,
      alert(needs([card])),
    );
  };
  const tool = (name, label, onclick) =>
    h(`button.tool.${name}`, { onclick, title: label, "aria-label": label }, icon(name));
  return h(
    "aside",
    h("a.brand", { href: "#/" }, logo(), h("strong", "Baton"), h("span", state.project)),
    h(
      "nav.places",
      { "aria-label": "Main" },
      link("#/", route.page === "home", icon("runs"), h("span", "Runs")),
      link("#/inbox", route.page === "inbox", icon("inbox"), h("span", "Inbox"), alert(allNeeds())),
      link("#/queue", route.page === "queue", icon("queue"), h("span", "Queue")),
    ),
    h(
      "button.new",
      { onclick: kickoff, "aria-label": "New run" },
      icon("plus"),
      h("span", "New run"),
    ),
    h("nav.recent", { "aria-label": "Runs" }, runs.slice(0, RUNS_LISTED).map(runItem)),
    h(
      "footer",
      h(`span.connection.${state.connection}`, state.connection),
      tool("theme", "Light or dark", switchTheme),
      tool("keys", "Keyboard", showKeys),
    ),
  );
}

const offlineNotice = () =>
  h(
    "p.notice",
    { role: "alert" },
    "Not connected, so this may be out of date. Runs go on without the dashboard. Start ",
    h("code", "baton ui"),
    " again, and this page picks up by itself.",
  );

const locked = () =>
  h(
    "main.locked",
    logo(),
    h("h1", "This browser has not been let in yet"),
    state.refusedLink && h("p.error", { role: "alert" }, state.refusedLink),
    h("p", "In a terminal, go to the repository and run"),
    h("pre", "baton ui"),
    h(
      "p",
      "Open the link that it prints, in this browser. This page then opens by itself, " +
        "and so will every link that Baton prints or posts.",
    ),
  );
