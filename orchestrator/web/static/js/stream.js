// Follows the log. `EventSource` cannot send the session's header, so this reads the stream with `fetch`.
import { call, request } from "./api.js";
import { setServiceTime } from "./format.js";
import { shared } from "./state.js";

const RETRY_MS = [250, 500, 1000, 2000];
const SILENCE_MS = 40_000; // The service says something every 15 s.
const HIDDEN_POLL_MS = 30_000;

export const connected = shared(true);

/** Each is called with a batch of events, or with null when anything at all may have changed. */
export const listeners = new Set();

export function announce(events = null) {
  listeners.forEach((listener) => listener(events));
}

/** Gives the function that stops it. */
export function follow(position) {
  let stopped = false;
  let attempt;
  const interrupt = () => attempt.abort();

  async function run() {
    for (let failures = 0; !stopped; position = null) {
      attempt = new AbortController();
      const { signal } = attempt;
      try {
        if (position === null) position = await catchUp();
        failures = 0;
        // A browser allows six connections to a host, which a few idle tabs would use up.
        if (document.hidden) await pause(HIDDEN_POLL_MS, signal);
        else await read(position, signal, interrupt);
      } catch {
        if (!signal.aborted && ++failures > 1) connected.set(false);
      }
      await pause(RETRY_MS[Math.min(failures, RETRY_MS.length - 1)], signal);
    }
  }

  document.addEventListener("visibilitychange", interrupt);
  run();
  return () => {
    stopped = true;
    document.removeEventListener("visibilitychange", interrupt);
    interrupt();
  };
}

/** Reading everything afresh costs the same however much was missed. */
async function catchUp() {
  const { position, now } = await call("card_page.visitor");
  setServiceTime(now);
  connected.set(true);
  announce();
  return position;
}

async function read(position, signal, interrupt) {
  const response = await request(`/events?after=${position}`, { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const watchdog = setTimeout(interrupt, SILENCE_MS);
    const { value, done } = await reader.read().finally(() => clearTimeout(watchdog));
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    const events = lines.filter((line) => line.startsWith("data: ")).map((line) => JSON.parse(line.slice(6)));
    if (events.length) announce(events);
  }
}

export function pause(ms, signal) {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal.addEventListener("abort", end);
  });
}
