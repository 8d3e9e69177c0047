// Where the card's time went, attempt by attempt.
import { moment, span, words } from "../format.js";
import { PULSE_MS, useQuery } from "../live.js";
import { Dot } from "../parts/badges.js";
import { Icon } from "../parts/icon.js";
import { Empty, Pending } from "../parts/states.js";
import { html } from "../preact.js";

const KINDS = { queued: "Queued", working: "Working", review: "In review", held: "Held" };
const sum = (seconds) => Object.values(seconds).reduce((total, each) => total + each, 0);

export function Timeline({ card }) {
  const { data, error } = useQuery(
    "timeline.attempts",
    { card: card.id },
    { on: (event) => event.card_id === card.id, every: () => card.status !== "done" && PULSE_MS },
  );
  if (!data) return html`<${Pending} error=${error} />`;
  if (!data.attempts.length) {
    return html`<${Empty} icon="clock" title="No time spent yet"><p>Once the card is started, this shows how long it queued, worked and waited for review.</p><//>`;
  }
  const longest = Math.max(...data.attempts.map((attempt) => sum(attempt.seconds) - attempt.seconds.held), 0.001);
  return html`<section class="panel" aria-label="Timeline">
    <dl class="time-totals">
      ${Object.entries(KINDS).map(([kind, label]) => html`<div><dt><${Dot} colour=${kind} />${label}</dt><dd>${span(data.totals[kind])}</dd></div>`)}
    </dl>
    <div>${data.attempts.map((attempt) => html`<${Attempt} attempt=${attempt} longest=${longest} />`)}</div>
  </section>`;
}

function Attempt({ attempt, longest }) {
  // A week in the backlog would shrink every other bar to nothing.
  const active = attempt.spans.filter((each) => each.kind !== "held");
  const described = (each) => `${KINDS[each.kind]} ${span(each.seconds)}`;
  return html`<details class="attempt">
    <summary>
      <${Icon} name="chevron-right" />
      <span class="attempt-name">
        <strong>${attempt.stage ? `${words(attempt.stage)}, attempt ${attempt.attempt}` : "Waiting"}</strong>
        <span class="hint">${[attempt.agent, attempt.outcome?.replaceAll("_", " ")].filter(Boolean).join(" · ")}</span>
      </span>
      <span class="time-bar" role="img" aria-label=${attempt.spans.map(described).join(", ") || "No time"}>
        ${active.map(
          (each) => html`<span title=${described(each)} style=${{ width: `${(100 * each.seconds) / longest}%`, background: `var(--${each.kind})` }}></span>`,
        )}
        ${!active.length && html`<span class="hint">${attempt.spans.at(-1)?.detail}</span>`}
      </span>
      <span class="attempt-total">${span(sum(attempt.seconds) - (active.length && attempt.seconds.held))}</span>
    </summary>
    <ol>
      ${attempt.spans.map(
        (each) => html`<li title=${moment(each.from)}>
          <${Dot} colour=${each.kind} /><span>${KINDS[each.kind]}</span><span class="muted">${each.detail}</span><span>${span(each.seconds)}</span>
        </li>`,
      )}
    </ol>
  </details>`;
}
