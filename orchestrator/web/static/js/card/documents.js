// The card's words: its description and conversation, and its spec.
import { actor, words } from "../format.js";
import { useQuery } from "../live.js";
import { Icon } from "../parts/icon.js";
import { Empty, Pending } from "../parts/states.js";
import { Age, Markdown, Prose } from "../parts/text.js";
import { html } from "../preact.js";
import { Note } from "./note.js";

function useDocuments(card) {
  return useQuery("card_page.documents", { card: card.id }, { on: (event) => event.card_id === card.id });
}

export function Overview({ card }) {
  const { data, error } = useDocuments(card);
  if (!data) return html`<${Pending} error=${error} />`;
  return html`
    <section class="panel">
      <h2>Description</h2>
      ${data.description.length ? html`<${Markdown} tree=${data.description} />` : html`<p class="muted">It has only its title. Edit the card to tell the agent more.</p>`}
    </section>
    ${card.metadata?.error && html`<section class="panel"><h2>Its last error</h2><pre tabindex="0">${card.metadata.error}</pre></section>`}
    <section class="panel">
      <h2>Conversation</h2>
      <ol class="conversation">${card.conversation.map((entry) => html`<${Entry} entry=${entry} />`)}</ol>
      ${!card.question && html`<${Note} card=${card} label="A note for the agent’s next run" verb="Add note" />`}
    </section>
  `;
}

function Entry({ entry: { by, at, text, changes, stage, approved } }) {
  const what = stage === "spec" ? "the spec" : "the changes";
  const [icon, did] = !stage ? ["message-square", "left a note"] : approved ? ["circle-check", `approved ${what}`] : ["rotate-ccw", `sent ${what} back`];
  return html`<li>
    <${Icon} name=${icon} />
    <div>
      <p class="muted"><strong>${actor(by)}</strong> ${did} · <${Age} since=${at} /> ago</p>
      ${text && html`<p class="said">${text}</p>`}
      ${changes.map((change) => html`<p class="said"><${Prose} text=${change} /></p>`)}
    </div>
  </li>`;
}

export function Spec({ card }) {
  const { data, error } = useDocuments(card);
  if (!data) return html`<${Pending} error=${error} />`;
  const parts = Object.entries(data.spec);
  if (parts.length) {
    return parts.map(([name, tree]) => html`<section class="panel document"><h2>${words(name)}</h2><${Markdown} tree=${tree} /></section>`);
  }
  return card.just_do_it_mode
    ? html`<${Empty} icon="file-text" title="This card skips the spec"><p>Its agent works from the description.</p><//>`
    : html`<${Empty} icon="file-text" title="No spec yet">
        <p>Once the card is started, its agent writes requirements, a design and tasks for you to read here.</p>
      <//>`;
}
