// Requests to the API, and the token that they carry.

import { change } from "./state.js";

const TOKEN = "baton.token";

export const runPath = (slug, ...parts) =>
  ["runs", slug, ...parts].map(encodeURIComponent).join("/");

/** Takes a token or a ticket out of the address. Returns whether there was one. */
export async function takeToken() {
  const [, kind, value] = location.hash.match(/^#(token|ticket)=(.+)/) ?? [];
  if (!kind) return false;
  history.replaceState(null, "", "#/");
  const token = kind === "token" ? decodeURIComponent(value) : await redeem(value);
  // An old link must not replace a token that works.
  if (token && (await fetch("api/project", { headers: bearing(token) })).ok) {
    localStorage.setItem(TOKEN, token);
  }
  return true;
}

async function redeem(ticket) {
  const response = await fetch("unlock", { method: "POST", body: JSON.stringify({ ticket }) });
  return (await response.json()).token;
}

const bearing = (token) => ({ Authorization: `Bearer ${token}` });

export async function request(path, options) {
  const headers = bearing(localStorage.getItem(TOKEN));
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The dashboard does not answer. Is `baton ui` still running?");
  });
  if (response.ok) return response;
  if (response.status === 401) change({ connection: "locked" });
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? "Baton failed. The terminal that runs `baton ui` has the cause.");
}

export const get = async (path) => (await request(path)).json();

export const post = async (path, body = {}) =>
  (await request(path, { method: "POST", body: JSON.stringify(body) })).json();
