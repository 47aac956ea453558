// Numbers and times in words.

export const now = () => Date.now() / 1000;

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function duration(seconds) {
  if (seconds > 0 && seconds < 1) return `${Math.max(0.1, seconds).toFixed(1)}s`;
  const whole = Math.max(0, Math.floor(seconds));
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const padded = (number) => String(number).padStart(2, "0");
  if (hours >= 48) return `${Math.floor(hours / 24)}d ${hours % 24}h`;
  if (hours) return `${hours}h ${padded(minutes)}m`;
  return minutes ? `${minutes}m ${padded(whole % 60)}s` : `${whole}s`;
}

export const elapsed = ({ startedAt, finishedAt, haltedAt }) =>
  startedAt ? duration((finishedAt ?? haltedAt ?? now()) - startedAt) : "";

export const ago = (at) => (now() - at < 5 ? "just now" : `${duration(now() - at)} ago`);

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
export const clock = (at) => CLOCK.format(at * 1000);

const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
export const date = (at) => DATE.format(at * 1000);

const MINUTE = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });
export const dated = (at) => `${date(at)}, ${MINUTE.format(at * 1000)}`;

/** The time of day if it is today, and else the date too. */
export const moment = (at) => (date(at) === date(now()) ? clock(at) : dated(at));

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
export const tokens = (number) => (number == null ? null : `${COMPACT.format(number)} tokens`);

const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });

/** Unknown is never shown as zero. An estimate has a tilde, and a sum that leaves turns out a plus. */
export function cost({ costUsd, costEstimated, uncountedTurns }) {
  if (costUsd == null) return "unknown";
  const amount = costUsd > 0 && costUsd < 0.005 ? "<$0.01" : DOLLARS.format(costUsd);
  return `${costEstimated ? "~" : ""}${amount}${uncountedTurns ? "+" : ""}`;
}

/** The sum of the values that are known, or null if none is. */
export function total(values) {
  const known = values.filter((value) => value != null);
  return known.length ? known.reduce((sum, value) => sum + value) : null;
}

/** A program's output, less a terminal's colour codes. */
export const plain = (output) => output.replace(/\x1b\[[\d;]*m/g, "");

export const joined = (...parts) => parts.filter(Boolean).join(" · ");

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
