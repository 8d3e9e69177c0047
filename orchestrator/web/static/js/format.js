// Numbers, times and names as people read them.
import { shared } from "./state.js";

let skew = 0;
export const now = shared(Date.now());
setInterval(() => document.hidden || now.set(Date.now() + skew), 1000);

/** Ages are by the service's clock, since a phone's may differ. */
export function setServiceTime(stamp) {
  skew = Date.parse(stamp) - Date.now();
  now.set(Date.now() + skew);
}

export function span(seconds) {
  if (seconds > 0 && seconds < 9.95) return `${Number(seconds.toFixed(1))}s`;
  const whole = Math.max(Math.round(seconds), 0);
  const [days, hours, minutes] = [whole / 86400, (whole / 3600) % 24, (whole / 60) % 60].map(Math.floor);
  const pair = (large, small) => (small.startsWith("0") ? large : `${large} ${small}`);
  if (days) return pair(`${days}d`, `${hours}h`);
  if (hours) return pair(`${hours}h`, `${minutes}m`);
  return minutes ? pair(`${minutes}m`, `${whole % 60}s`) : `${whole}s`;
}

export function age(stamp, at) {
  return span(Math.floor((at - Date.parse(stamp)) / 1000)).split(" ")[0];
}

const COUNT = new Intl.NumberFormat();
export const count = (number) => COUNT.format(number);
export const rate = (number) => number.toLocaleString(undefined, { maximumFractionDigits: 1 });

export function money(usd) {
  if (usd > 0 && usd < 0.005) return "<$0.01";
  return `$${usd.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 })}`;
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });

/** Dollars where the price is known, and otherwise tokens. */
export function cost(usage) {
  if (usage?.cost_usd) return money(usage.cost_usd);
  const tokens = usage ? usage.input_tokens + usage.output_tokens : 0;
  return tokens ? `${COMPACT.format(tokens)} tokens` : "";
}

export function size(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 999_500 ? `${Math.round(bytes / 1000)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
export const moment = (stamp) => MOMENT.format(new Date(stamp));

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name) => sentence(name.replaceAll("_", " "));
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const actor = (name) => name.replace(/^(user|agent):/, "");
