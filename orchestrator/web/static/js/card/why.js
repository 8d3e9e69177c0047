// What the card waits for, down to the root, and its next step.
import { Activity } from "../board/tile.js";
import { count } from "../format.js";
import { ActionButton } from "../parts/actions.js";
import { Command } from "../parts/command.js";
import { Icon } from "../parts/icon.js";
import { Age, Prose } from "../parts/text.js";
import { html } from "../preact.js";
import { link } from "../router.js";
import { Note } from "./note.js";

const SHOWN = 6;

function lookOf({ status, why }) {
  if (status === "done") return ["good", "circle-check"];
  if (why.cause === "failed") return ["bad", "circle-x"];
  if (why.cause === "gate" || why.cause === "question") return ["warn", "bell"];
  return why.cause ? ["", "hourglass"] : ["busy", "play"];
}

export function Why({ card, onReview }) {
  const { why } = card;
  const [tone, icon] = lookOf(card);
  const asks = why.cause === "question";
  return html`<section class="notice why ${tone}" aria-label="Why it is here">
    <${Icon} name=${icon} />
    <div>
      <p class="why-reason">
        <${Prose} text=${asks ? "Its agent has a question" : why.reason} />
        <span class="why-since"><${Age} since=${why.since} />${card.status === "done" && " ago"}${why.place && ` · place ${count(why.place)} in its queue`}</span>
      </p>
      <${Activity} card=${card} />
      <${Others} card=${card} title="It waits for" others=${why.chain} total=${why.chain.length} />
      <${Others} card=${card} title="Held by" others=${why.holders} total=${why.holder_count} />
      ${card.notices?.map((notice) => html`<p class="hint"><${Prose} text=${notice} /></p>`)}
      ${asks
        ? html`<p class="question" tabindex="0">${card.question}</p><${Note} card=${card} label="Your answer" verb="Answer" primary />`
        : why.advice && html`<p class="hint"><${Prose} text=${why.advice} /></p>`}
      ${!asks && !why.action && why.next_step && html`<${Command} text=${why.next_step} />`}
    </div>
    ${why.action?.opens === card.id
      ? html`<button class="button" onClick=${onReview}>${why.action.label}</button>`
      : why.action && html`<${ActionButton} action=${why.action} primary />`}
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
