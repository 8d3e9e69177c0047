// An operation's result, kept current.
import { call } from "./api.js";
import { useEffect, useLayoutEffect, useState } from "./preact.js";
import { listeners } from "./stream.js";

/** How often to ask about what changes with no event, such as an agent's status line. */
export const PULSE_MS = 2000;

/**
 * Calls again when `parameters` change, after an event for which `on` is true, and every `every(data)` ms.
 * One call is out at a time, and those that events cause are `rest` ms apart. Null parameters call nothing.
 */
export function useQuery(operation, parameters, { on, every, rest = 0 } = {}) {
  const [state, setState] = useState({ data: undefined, error: null, key: null });
  const [query] = useState(() => new Query(setState));
  const key = JSON.stringify([operation, parameters]);
  Object.assign(query, { operation, parameters, key, on, rest });

  useLayoutEffect(() => {
    listeners.add(query.hear);
    return () => query.close();
  }, []);
  useLayoutEffect(() => query.ask(), [key]);
  const interval = state.data && every?.(state.data);
  useEffect(() => {
    if (!interval) return;
    const timer = setInterval(() => document.hidden || query.refresh(), interval);
    return () => clearInterval(timer);
  }, [interval]);

  return { data: state.data, error: state.error, loading: parameters !== null && state.key !== key };
}

class Query {
  restsUntil = 0;

  constructor(setState) {
    this.setState = setState;
  }

  hear = (events) => {
    if (!events) this.ask();
    else if (this.on && events.some(this.on)) this.refresh();
  };

  refresh() {
    if (this.busy) this.stale = true;
    else if (performance.now() >= this.restsUntil) this.ask();
    else this.timer ??= setTimeout(() => this.ask(), this.restsUntil - performance.now());
  }

  ask() {
    clearTimeout(this.timer);
    this.timer = null;
    if (this.busy) this.wanted = true;
    else if (this.parameters !== null && !this.closed) this.load();
  }

  async load() {
    const [key, began] = [this.key, performance.now()];
    Object.assign(this, { busy: true, stale: false, wanted: false });
    try {
      const data = await call(this.operation, this.parameters);
      this.setState({ data, error: null, key });
    } catch (error) {
      // While the service is away, what it last said is better than nothing.
      const away = !error.status || error.status >= 500;
      this.setState((last) => ({ data: away ? last.data : undefined, error, key }));
    }
    this.busy = false;
    // Resting for as long as the call took leaves the service at least half of its time.
    this.restsUntil = performance.now() + Math.max(this.rest, performance.now() - began);
    if (this.wanted) this.ask();
    else if (this.stale) this.refresh();
  }

  close() {
    this.closed = true;
    listeners.delete(this.hear);
    clearTimeout(this.timer);
  }
}
