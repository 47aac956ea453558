// Requests to the API, and the token that they carry.

import { decoded } from "./route.js";
import { change } from "./state.js";

const TOKEN = "baton.token";
const NO_ANSWER = "The dashboard does not answer. Is `baton ui` still running?";

export const runPath = (slug, ...parts) =>
  ["runs", slug, ...parts].map(encodeURIComponent).join("/");

export const hasToken = (link) => /^#\/?(token|ticket)\b/.test(link);

/** Lets this browser in by the token or the ticket of a link. If it cannot, returns why. */
export async function takeToken(link) {
  const [, kind, value] = link.match(/^#\/?(token|ticket)=?(.*)/);
  const offered = decoded(value);
  const advice = "Copy the whole link that `baton ui` prints.";
  if (!/^[!-~]+$/.test(offered)) return `That link is damaged. ${advice}`;
  try {
    const token = kind === "token" ? offered : await redeem(offered);
    if (!token) return `That link has been used, or is too old. ${advice}`;
    // An old link must not replace a token that works.
    if (!(await fetch("api/project", { headers: bearing(token) })).ok) {
      return `That link's token is wrong: it is cut short, revoked or another repository's. ${advice}`;
    }
    localStorage.setItem(TOKEN, token);
    return null;
  } catch {
    return NO_ANSWER;
  }
}

async function redeem(ticket) {
  const response = await fetch("unlock", { method: "POST", body: JSON.stringify({ ticket }) });
  return (await response.json()).token;
}

const bearing = (token) => ({ Authorization: `Bearer ${token}` });

export async function request(path, options) {
  const headers = { ...options?.headers, ...bearing(localStorage.getItem(TOKEN)) };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error(NO_ANSWER);
  });
  if (response.ok) return response;
  if (response.status === 401) change({ connection: "locked" });
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? "Baton failed. The terminal that runs `baton ui` has the cause.");
}

export const get = async (path) => (await request(path)).json();

// The last command, until it is known to have been carried out. If its reply was lost, sending it
// again with the same key acts only once. Much later, the same words are a new command.
let unanswered = null;
const RETRY_MS = 60_000;

export async function post(path, fields = {}) {
  const body = JSON.stringify(fields);
  const command = `${path} ${body}`;
  if (unanswered?.command !== command || Date.now() - unanswered.at > RETRY_MS) {
    unanswered = { command, key: crypto.randomUUID(), at: Date.now() };
  }
  const headers = { "Idempotency-Key": unanswered.key };
  const reply = await (await request(path, { method: "POST", body, headers })).json();
  unanswered = null;
  return reply;
}
