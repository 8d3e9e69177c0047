import { html } from "../preact.js";
import { IconButton } from "./icon.js";
import { copy } from "./toasts.js";

/** For what only a terminal can do. */
export function Command({ text }) {
  return html`<div class="command">
    <code>${text}</code>
    <${IconButton} icon="copy" label="Copy the command" onClick=${() => copy(text, "Command")} />
  </div>`;
}
