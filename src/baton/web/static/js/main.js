// Start-up, and the one place where the page is drawn.

import { takeToken } from "./api.js";
import { patch } from "./dom.js";
import { onKey } from "./keys.js";
import { follow } from "./live.js";
import { dropUnused } from "./resource.js";
import { route } from "./route.js";
import { change, onChange, state } from "./state.js";
import { applyTheme } from "./theme.js";
import { needs } from "./views/inbox.js";
import { shell } from "./views/shell.js";

const app = document.getElementById("app");
let shown = null;

function draw() {
  patch(app, [shell(shown)]);
  dropUnused();
  const waiting = needs(state.runs ?? []).length;
  const title = [shown.key, shown.slug ?? state.project, "Baton"].filter(Boolean).join(" · ");
  document.title = waiting ? `(${waiting}) ${title}` : title;
}

async function navigate() {
  const unlocked = location.hash.startsWith("#t") && (await takeToken());
  const before = shown;
  shown = route();
  if (unlocked || !before || shown.slug !== before.slug) follow(shown.slug);
  if (before && ["page", "slug", "key"].some((part) => shown[part] !== before[part])) {
    state.page = {};
    scrollTo(0, 0);
    document.querySelector("main")?.focus({ preventScroll: true });
  }
  change();
}

applyTheme();
await navigate();
onChange(draw);
draw();
addEventListener("hashchange", navigate);
addEventListener("keydown", onKey);
addEventListener("storage", applyTheme);
document.addEventListener("visibilitychange", () => follow(shown.slug));
// Clocks go on between updates.
setInterval(() => document.hidden || change(), 1000);
