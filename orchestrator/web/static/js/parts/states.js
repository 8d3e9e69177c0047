// What a view shows in place of its content.
import { sentence } from "../format.js";
import { html } from "../preact.js";
import { Icon } from "./icon.js";
import { Prose } from "./text.js";

export function Empty({ icon, title, children }) {
  return html`<div class="empty">
    <span class="empty-mark"><${Icon} name=${icon} /></span>
    <h2>${title}</h2>
    <div class="empty-advice">${children}</div>
  </div>`;
}

export function Failure({ error }) {
  return html`<div class="notice bad" role="alert">
    <${Icon} name="circle-x" />
    <div>
      <p><${Prose} text=${sentence(error.message)} /></p>
      ${error.hint && html`<p class="hint"><${Prose} text=${sentence(error.hint)} /></p>`}
    </div>
  </div>`;
}

export function Loading() {
  return html`<div class="loading" role="status" aria-label="Loading"></div>`;
}

/** For a query that has no data yet. */
export function Pending({ error }) {
  return error ? html`<${Failure} error=${error} />` : html`<${Loading} />`;
}
