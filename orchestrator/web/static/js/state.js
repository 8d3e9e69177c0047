// State that outlives a component.
import { useLayoutEffect, useState } from "./preact.js";

/** A value that any component can read with `use()`, and is drawn again by. */
export function shared(value) {
  const watchers = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      watchers.forEach((watcher) => watcher(() => next));
    },
    use() {
      const [, show] = useState(value);
      useLayoutEffect(() => {
        watchers.add(show);
        show(() => value);
        return () => watchers.delete(show);
      }, []);
      return value;
    },
  };
}

const DRAFT = "helix.draft.";

/** Like `useState`, for what a person has typed: it survives a reload, until it is set to undefined. */
export function useDraft(name, blank) {
  const key = DRAFT + name;
  const [, redraw] = useState();
  const [held] = useState({});
  if (held.key !== key) Object.assign(held, { key, value: stored(key) });
  const keep = (value) => {
    held.value = value;
    try {
      if (value === undefined) localStorage.removeItem(key);
      else localStorage.setItem(key, JSON.stringify(value));
    } catch {
      // With storage full, the draft lasts as long as the page.
    }
    redraw({});
  };
  return [held.value ?? blank, keep];
}

export function forgetDrafts() {
  for (const key of Object.keys(localStorage)) if (key.startsWith(DRAFT)) localStorage.removeItem(key);
}

function stored(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return undefined;
  }
}
