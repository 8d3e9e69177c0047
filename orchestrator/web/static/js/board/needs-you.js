import { count } from "../format.js";
import { Limit, Status } from "../parts/badges.js";
import { Icon } from "../parts/icon.js";
import { Age, Prose } from "../parts/text.js";
import { html, useState } from "../preact.js";
import { link } from "../router.js";

const GLANCE = 4;

/** It keeps one height until it is opened, so the columns do not jump under the pointer. */
export function NeedsYou({ project, needs, lane }) {
  const [open, setOpen] = useState(false);
  const address = (card) => link.card(project.id, card.number);
  const limit = html`<${Limit} lane=${{ ...lane, name: "review" }} label="Review" />`;
  if (!needs.count) {
    return html`<section class="needs calm" aria-label="Needs you">
      <div class="needs-head"><${Icon} name="circle-check" />Nothing needs you${limit}</div>
    </section>`;
  }
  return html`<section class="needs" aria-label="Needs you">
    <div class="needs-head">
      <button class="needs-toggle" aria-expanded=${open} onClick=${() => setOpen(!open)}>
        <${Icon} name="bell" />Needs you<span class="tally">${count(needs.count)}</span>
        <${Icon} name=${open ? "chevron-up" : "chevron-down"} />
      </button>
      ${!open &&
      html`<div class="needs-glance">
        ${needs.cards.slice(0, GLANCE).map(
          (card) => html`<a key=${card.id} href=${address(card)} title=${card.reason}><span class="number">#${card.number}</span>${card.name}</a>`,
        )}
      </div>`}
      ${limit}
    </div>
    ${open &&
    html`<ul class="needs-list">
      ${needs.cards.map(
        (card) => html`<li key=${card.id}>
          <a href=${address(card)}>
            <span class="needs-name"><span class="number">#${card.number}</span>${card.name}</span>
            <span class="needs-reason"><${Prose} text=${card.reason} /></span>
            <${Status} status=${card.status} />
            <${Age} since=${card.since} />
          </a>
        </li>`,
      )}
      ${needs.count > needs.cards.length &&
      html`<li class="needs-more">and ${count(needs.count - needs.cards.length)} more, which <code>helix why</code> lists</li>`}
    </ul>`}
  </section>`;
}
