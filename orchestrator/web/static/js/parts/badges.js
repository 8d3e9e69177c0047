// The small marks that the board and the card's page share.
import { words } from "../format.js";
import { html } from "../preact.js";
import { Icon } from "./icon.js";

const STATUSES = {
  queued_spec_generation: ["Spec queued"],
  spec_generation: ["Writing spec", "working"],
  spec_review: ["Review spec", "review"],
  spec_revision: ["Revising spec", "working"],
  spec_failed: ["Spec failed", "failed"],
  queued_implementation: ["Queued"],
  implementation_queued: ["Starting", "working"],
  implementation: ["Implementing", "working"],
  implementation_review: ["Review changes", "review"],
  implementation_failed: ["Failed", "failed"],
  done: ["Done", "finished"],
};
const PRIORITY_ICONS = { critical: "chevrons-up", high: "chevron-up", medium: "equal", low: "chevron-down" };

export function Status({ status, run, cause }) {
  let [text = words(status), tone = ""] = STATUSES[status] ?? [];
  if (run?.stage === "land") [text, tone] = ["Landing", "working"];
  else if (tone === "review" && cause !== undefined && cause !== "gate") [text, tone] = ["In review", run ? "working" : ""];
  else if (tone === "working" && cause) tone = "";
  return html`<span class="status ${tone}" title=${status}>${text}</span>`;
}

export function Priority({ priority, named }) {
  const label = `${words(priority)} priority`;
  return html`<span class="priority ${priority}" title=${label}>
    <span role="img" aria-label=${label}><${Icon} name=${PRIORITY_ICONS[priority]} /></span>${named && words(priority)}
  </span>`;
}

export const Dot = ({ colour }) => html`<span class="dot" style=${{ background: `var(--${colour})` }}></span>`;

export function Labels({ labels, most = Infinity }) {
  return html`${labels.slice(0, most).map((label) => html`<span class="chip" title=${label}>${label}</span>`)}
  ${labels.length > most && html`<span class="chip" title=${labels.slice(most).join(", ")}>+${labels.length - most}</span>`}`;
}

export function Limit({ lane, label }) {
  if (!lane?.limit) return null;
  const title = `${lane.count} of the ${lane.limit} slots of the ${lane.name} lane are taken`;
  return html`<span class="limit ${lane.count >= lane.limit ? "full" : ""}" title=${title}>${label} ${lane.count}/${lane.limit}</span>`;
}
