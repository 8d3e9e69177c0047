import { leftCard } from "../board/columns.js";
import { Editor } from "../board/editor.js";
import { lastBoard } from "../board/page.js";
import { useKeys } from "../keys.js";
import { PULSE_MS, useQuery } from "../live.js";
import { ActionButton } from "../parts/actions.js";
import { Status } from "../parts/badges.js";
import { Icon } from "../parts/icon.js";
import { Pending } from "../parts/states.js";
import { html, useLayoutEffect, useState } from "../preact.js";
import { go, link, replace } from "../router.js";
import { useTitle } from "../title.js";
import { Changes } from "./changes.js";
import { Details } from "./details.js";
import { Overview, Spec } from "./documents.js";
import { Review, useReview } from "./review.js";
import { Timeline } from "./timeline.js";
import { Transcript } from "./transcript.js";
import { Why } from "./why.js";

const TABS = {
  overview: ["Overview", Overview],
  spec: ["Spec", Spec],
  changes: ["Changes", Changes],
  transcript: ["Transcript", Transcript],
  timeline: ["Timeline", Timeline],
};

export function CardPage({ project, card: reference, tab }) {
  const { data: card, error } = useQuery(
    "card_page.show",
    { card: reference ?? "" },
    { on: () => true, rest: 200, every: (shown) => (shown.run ? PULSE_MS : 15 * PULSE_MS) },
  );
  const board = lastBoard.get(project.id) ?? link.board(project.id);
  useTitle(card ? `#${card.task_number} ${card.name}` : project.name);
  useKeys({ Escape: () => go(board) });
  return html`<div class="page card-page">
    <a class="back" href=${board}><${Icon} name="arrow-left" />Board</a>
    ${card ? html`<${Card} project=${project} card=${card} tab=${tab} />` : html`<${Pending} error=${error} />`}
  </div>`;
}

function firstTab(card) {
  if (card.gate) return card.gate === "spec" ? "spec" : "changes";
  return card.run ? "transcript" : "overview";
}

function Card({ project, card, tab }) {
  const [editing, setEditing] = useState(false);
  const review = useReview(card);
  const current = Object.hasOwn(TABS, tab) ? tab : firstTab(card);
  const address = (name) => link.card(card.project_id, card.task_number, name);
  // Written into the address, so that the tab stays when the card moves on.
  useLayoutEffect(() => {
    if (current !== tab || card.project_id !== project.id) replace(address(current));
  }, [tab]);
  useLayoutEffect(() => () => leftCard.set(card.id), []);
  const open = (name) => (event) => {
    event.preventDefault();
    replace(address(name));
  };
  useKeys({ e: () => setEditing(true), ...Object.fromEntries(Object.keys(TABS).map((name, index) => [index + 1, open(name)])) });
  const beginReview = () => {
    replace(address(firstTab(card)));
    review.acknowledge();
    document.querySelector(".verdict textarea")?.focus();
  };
  const View = TABS[current][1];
  // Read afresh for each revision, so that it is never older than the one that a verdict would name.
  const judged = card.gate && current === firstTab(card) ? card.revision : null;
  const others = card.actions.filter((action) => JSON.stringify(action.calls) !== JSON.stringify(card.why.action?.calls));
  return html`
    <div class="card-head">
      <h1><span class="number">#${card.task_number}</span>${card.name}</h1>
      <${Status} status=${card.status} run=${card.run} cause=${card.why.cause} />
      <div class="buttons">
        <button class="button" onClick=${() => setEditing(true)}><${Icon} name="pencil" />Edit</button>
        ${others.map((action) => html`<${ActionButton} key=${action.name} action=${action} subject=${`#${card.task_number} ${card.name}`} />`)}
      </div>
    </div>
    <div class="card-body">
      <div class="card-main">
        <${Why} card=${card} onReview=${beginReview} />
        <nav class="tabs underlined" aria-label="Parts of the card">
          ${Object.entries(TABS).map(
            ([name, [label]]) => html`<a href=${address(name)} onClick=${open(name)} aria-current=${name === current ? "page" : null}>${label}</a>`,
          )}
        </nav>
        <${View} key=${judged} card=${card} review=${review} />
      </div>
      <aside class="card-side">
        ${card.gate && html`<${Review} card=${card} review=${review} onRead=${beginReview} />`}
        <${Details} card=${card} />
      </aside>
    </div>
    ${editing && html`<${Editor} project=${project} card=${card} onClose=${() => setEditing(false)} />`}
  `;
}
