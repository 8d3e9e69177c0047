// Carries out the actions of `domain/actions.py`, which decides what each one is.
import { call } from "../api.js";
import { html, useState } from "../preact.js";
import { go, link, route } from "../router.js";
import { announce } from "../stream.js";
import { confirm } from "./dialog.js";
import { Icon } from "./icon.js";
import { complain } from "./toasts.js";

const ICONS = { start: "play", stop: "pause", reset: "rotate-ccw", archive: "archive", restore: "archive-arrow-up" };

/** Resolves to whether `work` succeeded. Its refusal is shown. */
export async function attempt(work) {
  try {
    await work();
    return true;
  } catch (error) {
    complain(error);
    return false;
  } finally {
    announce();
  }
}

export async function perform(action, subject) {
  if (action.opens) return go(link.card(route.get().project, action.opens));
  if (action.confirm && !(await confirm(`${action.label}?`, action.confirm, action.label, subject))) return false;
  return attempt(async () => {
    for (const [operation, parameters] of action.calls) await call(operation, parameters);
  });
}

/** Gives whether work is under way, and a wrapper that drops a second click meanwhile. */
export function useBusy() {
  const [work] = useState({ busy: false });
  const [, redraw] = useState();
  const during = async (task) => {
    if (work.busy) return;
    work.busy = true;
    redraw({});
    try {
      return await task();
    } finally {
      work.busy = false;
      redraw({});
    }
  };
  return [work.busy, during];
}

export function ActionButton({ action, subject, primary }) {
  const [busy, during] = useBusy();
  return html`<button class="button action ${primary ? "primary" : ""}" aria-busy=${busy} onClick=${() => during(() => perform(action, subject))}>
    ${ICONS[action.name] && html`<${Icon} name=${ICONS[action.name]} />`}${action.label}
  </button>`;
}
