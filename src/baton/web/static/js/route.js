// Addresses: #/, #/inbox, #/runs/SLUG[/TAB] and #/runs/SLUG/tasks/KEY[/TAB][?turn=ID].

export function route() {
  const [path, query] = location.hash.slice(2).split("?");
  const [page, slug, section, key, tab] = path.split("/").map(decoded);
  if (page !== "runs" || !slug) return { page: page === "inbox" ? "inbox" : "home" };
  if (section !== "tasks" || !key) return { page: "run", slug, tab: section };
  return { page: "task", slug, key, tab, turn: new URLSearchParams(query).get("turn") };
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

const address = (...parts) => `#/${parts.filter(Boolean).map(encodeURIComponent).join("/")}`;

export const runLink = (slug, tab) => address("runs", slug, tab);

export const taskLink = (slug, key, tab, turn) =>
  address("runs", slug, "tasks", key, tab) + (turn ? `?turn=${encodeURIComponent(turn)}` : "");
