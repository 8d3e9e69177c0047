import shapes from "../../vendor/icons.js";
import { h, html } from "../preact.js";

export function Icon({ name }) {
  return html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    ${shapes[name]?.map(([tag, attributes]) => h(tag, attributes))}
  </svg>`;
}

export function IconButton({ icon, label, ...rest }) {
  return html`<button type="button" class="button quiet square" aria-label=${label} title=${label} ...${rest}>
    <${Icon} name=${icon} />
  </button>`;
}
