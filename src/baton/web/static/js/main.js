// Start-up, and following the address.

import { hasToken, takeToken } from "./api.js";
import { dropRepeatedPresses } from "./clicks.js";
import { toast } from "./dialog.js";
import { listenToKeys } from "./keys.js";
import { follow } from "./live.js";
import { route } from "./route.js";
import { arrive, leave } from "./scrolling.js";
import { change, state } from "./state.js";
import { applyTheme } from "./theme.js";
import { h, render } from "./view.js";
import { App } from "./views/shell.js";

let address = "#/";

async function navigate() {
  leave();
  const link = location.hash;
  if (hasToken(link)) {
    // The tab goes on to the page that it was opened for.
    history.replaceState(null, "", address);
    const refusedLink = await takeToken(link);
    change({ refusedLink });
    if (refusedLink && state.connection !== "locked") toast(refusedLink, { failed: true });
  }
  address = location.hash || "#/";
  const [before, now] = [state.route, route()];
  change({ route: now, dialog: null });
  if (hasToken(link) || !before || now.slug !== before.slug) follow(now.slug);
  if (!before) render(h(App), document.getElementById("app"));
  arrive({ samePlace: now.place === before?.place });
}

applyTheme();
dropRepeatedPresses();
listenToKeys();
await navigate();
addEventListener("hashchange", navigate);
addEventListener("storage", applyTheme);
document.addEventListener("visibilitychange", () => follow(state.route.slug));
// Clocks go on between updates.
setInterval(() => document.hidden || change(), 1000);
