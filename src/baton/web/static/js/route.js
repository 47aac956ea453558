// Addresses: #/, #/inbox, #/queue, #/runs/SLUG[/TAB] and #/runs/SLUG/tasks/KEY[/TAB], each with any ?QUERY.

/** `place` is the same for all the tabs of one page. */
export function route() {
  const [path, query] = location.hash.slice(2).split("?");
  const named = pageAt(...path.split("/").map(decoded));
  const place = [named.page, named.slug, named.key].join(" ");
  return { ...named, place, query: Object.fromEntries(new URLSearchParams(query)) };
}

function pageAt(page, slug, section, key, tab) {
  if (page !== "runs" || !slug) return { page: ["inbox", "queue"].includes(page) ? page : "home" };
  if (section === "tasks" && key) return { page: "task", slug, key, tab };
  return { page: "run", slug, tab: section };
}

export function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function address(parts, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return `#/${parts.filter(Boolean).map(encodeURIComponent).join("/")}${given.size ? `?${given}` : ""}`;
}

export const runLink = (slug, tab, query) => address(["runs", slug, tab], query);

export const taskLink = (slug, key, tab, turn) =>
  address(["runs", slug, "tasks", key, tab], { turn });
