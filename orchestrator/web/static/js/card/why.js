// What the card waits for, down to the root, and its next step.
import { Activity } from "../board/tile.js";
import { count } from "../format.js";
import { ActionButton } from "../parts/actions.js";
import { Command } from "../parts/command.js";
import { Icon } from "../parts/icon.js";
import { Age, Prose } from "../parts/text.js";
import { html } from "../preact.js";
import { link } from "../router.js";

const SHOWN = 6;

function lookOf({ status, why }) {
  if (status === "done") return ["good", "circle-check"];
  if (why.cause === "failed") return ["bad", "circle-x"];
  if (why.cause === "gate" || why.cause === "question") return ["warn", "bell"];
  return why.cause ? ["", "hourglass"] : ["busy", "play"];
}

export function Why({ card }) {
  const { why } = card;
  const [tone, icon] = lookOf(card);
  // At its own gate, the review panel is the next step.
  const reviewedHere = why.action?.opens === card.id;
  const about = why.chain.length ? `For #${why.chain.at(-1).number}: ` : "";
  return html`<section class="notice why ${tone}" aria-label="Why it is here">
    <${Icon} name=${icon} />
    <div>
      <p class="why-reason">
        <${Prose} text=${why.reason} />
        <span class="why-since"><${Age} since=${why.since} />${card.status === "done" && " ago"}${why.place && ` · place ${count(why.place)} in its queue`}</span>
      </p>
      <${Activity} card=${card} />
      <${Others} card=${card} title="It waits for" others=${why.chain} total=${why.chain.length} />
      <${Others} card=${card} title="Held by" others=${why.holders} total=${why.holder_count} />
      ${why.cause && why.advice && !reviewedHere && html`<p class="hint"><${Prose} text=${about + why.advice} /></p>`}
      ${why.action
        ? !reviewedHere && html`<div><${ActionButton} action=${why.action} primary /></div>`
        : why.next_step && why.cause !== "question" && html`<${Command} text=${why.next_step} />`}
      ${card.notices?.map((notice) => html`<p class="hint"><${Prose} text=${notice} /></p>`)}
    </div>
  </section>`;
}

function Others({ card, title, others, total }) {
  if (!others.length) return null;
  return html`<ul class="why-others" aria-label=${title}>
    ${others.slice(-SHOWN).map(
      (other) => html`<li key=${other.id}>
        <a href=${link.card(card.project_id, other.number)}>#${other.number} ${other.name}</a>
        <span class="hint"><${Prose} text=${other.reason} /></span>
      </li>`,
    )}
    ${total > SHOWN && html`<li class="hint">and ${count(total - SHOWN)} more</li>`}
  </ul>`;
}
