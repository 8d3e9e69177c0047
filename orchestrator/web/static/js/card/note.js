import { call } from "../api.js";
import { submitOnControlEnter } from "../keys.js";
import { attempt, useBusy } from "../parts/actions.js";
import { html } from "../preact.js";
import { useDraft } from "../state.js";

/** A comment for the agent. It is also how a question is answered. */
export function Note({ card, label, verb, primary }) {
  const [text, setText] = useDraft(`note.${card.id}`, "");
  const [busy, during] = useBusy();
  const submit = (event) => {
    event.preventDefault();
    during(async () => (await attempt(() => call("editing.comment", { card: card.id, text }))) && setText(undefined));
  };
  return html`<form class="form" onSubmit=${submit} onKeyDown=${submitOnControlEnter}>
    <textarea rows="2" required aria-label=${label} placeholder=${label} value=${text} onInput=${(event) => setText(event.target.value)} />
    <div class="buttons"><button class="button ${primary ? "primary" : ""}" aria-busy=${busy}>${verb}</button></div>
  </form>`;
}
