import { html } from "../preact.js";
import { shared } from "../state.js";
import { Icon, IconButton } from "./icon.js";
import { Failure } from "./states.js";

const SHOWN_MS = 4000;
const toasts = shared([]);
const dismiss = (toast) => toasts.set(toasts.get().filter((other) => other !== toast));

function add(toast) {
  toasts.set([...toasts.get().filter((other) => !other.error).slice(-1), toast]);
  // An error stays until it has been dismissed, or something else has been tried.
  if (!toast.error) setTimeout(() => dismiss(toast), SHOWN_MS);
}

export const say = (text, icon = "circle-check") => add({ text, icon });
export const complain = (error) => add({ error });

export async function copy(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    say(`${what} copied`);
  } catch {
    complain({ message: "the browser would not copy it", hint: `here it is: \`${text}\`` });
  }
}

export function Toasts() {
  return html`<div class="toasts" role="status">
    ${toasts.use().map(
      (toast) => html`<div class="toast" key=${toast}>
        ${toast.error ? html`<${Failure} error=${toast.error} />` : html`<${Icon} name=${toast.icon} /><p>${toast.text}</p>`}
        <${IconButton} icon="x" label="Dismiss" onClick=${() => dismiss(toast)} />
      </div>`,
    )}
  </div>`;
}
