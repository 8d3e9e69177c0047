// The form for a new card, and for editing one.
import { call, upload } from "../api.js";
import { words } from "../format.js";
import { submitOnControlEnter } from "../keys.js";
import { useBusy } from "../parts/actions.js";
import { Dialog } from "../parts/dialog.js";
import { Failure } from "../parts/states.js";
import { say } from "../parts/toasts.js";
import { html, useState } from "../preact.js";
import { useDraft } from "../state.js";
import { announce } from "../stream.js";
import { useChoices } from "./filters.js";

const BLANK = { name: "", description: "", priority: "medium", agent: "", labels: "", depends_on: "", just_do_it: false };
const listed = (text, separator) => text.split(separator).map((item) => item.trim()).filter(Boolean);
const cardsIn = (text) => listed(text, /[\s,]+/);

function fieldsOf(card) {
  const { name, description, priority, agent } = card;
  const depends_on = card.depends_on.map((other) => `#${other.number}`).join(", ");
  return { name, description, priority, agent, depends_on, labels: card.labels.join(", "), just_do_it: card.just_do_it_mode };
}

async function create(project, { name, labels, depends_on, ...rest }, files, start) {
  const draft = { ...rest, title: name, labels: listed(labels, ","), depends_on: cardsIn(depends_on) };
  const card = await call("cards.create", { project: project.id, draft, start, files: await upload(files) });
  say(`Created #${card.task_number}`);
}

/** Only the fields that were touched are sent, so that another person's edit of the others stands. */
function save(card, { labels, depends_on, ...changes }) {
  if (depends_on !== undefined) changes.depends_on = cardsIn(depends_on);
  return call("card_page.edit", { card: card.id, changes, labels: labels === undefined ? null : listed(labels, ",") });
}

export function Editor({ project, card, onClose }) {
  const [touched, setTouched] = useDraft(`editor.${card?.id ?? project.id}`, {});
  const [files, setFiles] = useState([]);
  const [error, setError] = useState(null);
  const [busy, during] = useBusy();
  const choices = useChoices(project);
  const fields = { ...(card ? fieldsOf(card) : BLANK), ...touched };
  const bind = (name) => ({ value: fields[name], onInput: (event) => setTouched({ ...touched, [name]: event.target.value }) });
  const discard = () => {
    setTouched(undefined);
    onClose();
  };
  const submit = (event) => {
    event.preventDefault();
    const start = event.submitter?.name === "start";
    during(async () => {
      try {
        await (card ? save(card, touched) : create(project, fields, files, start));
        discard();
        announce();
      } catch (refusal) {
        setError(refusal);
      }
    });
  };
  const agents = [...new Set([fields.agent, ...(choices?.agents ?? [])])].filter(Boolean);
  return html`<${Dialog} title=${card ? `Edit #${card.task_number}` : "New card"} onClose=${onClose} wide>
    <form class="form" onSubmit=${submit} onKeyDown=${submitOnControlEnter}>
      <label class="field">Title<input data-first required=${!fields.description.trim()} ...${bind("name")} /></label>
      <label class="field">Description
        <textarea rows="7" placeholder="What should the agent do, and how will you know that it is done? Markdown works." ...${bind("description")} />
      </label>
      <div class="fields">
        <label class="field">Priority
          <select ...${bind("priority")}>
            ${(choices?.priorities ?? [fields.priority]).map((each) => html`<option key=${each} value=${each}>${words(each)}</option>`)}
          </select>
        </label>
        <label class="field">Agent
          <select ...${bind("agent")}>
            ${!card && html`<option value="">Default</option>`}
            ${agents.map((each) => html`<option key=${each} value=${each}>${each}</option>`)}
          </select>
        </label>
        <label class="field">Labels<input placeholder="api, bug" ...${bind("labels")} /></label>
        <label class="field">Depends on<input placeholder="#12, #14" ...${bind("depends_on")} /></label>
      </div>
      ${!card && html`<label class="field">Attachments<input type="file" multiple onChange=${(event) => setFiles([...event.target.files])} /></label>`}
      <label class="check">
        <input type="checkbox" checked=${fields.just_do_it} onChange=${(event) => setTouched({ ...touched, just_do_it: event.target.checked })} />
        Skip the spec, and just do it
      </label>
      ${error && html`<${Failure} error=${error} />`}
      <div class="buttons">
        <button type="button" class="button quiet" onClick=${discard}>Cancel</button>
        <button class="button ${card ? "primary" : ""}" aria-busy=${busy}>${card ? "Save" : "Create"}</button>
        ${!card && html`<button name="start" class="button primary" aria-busy=${busy}>Create and start</button>`}
      </div>
    </form>
  <//>`;
}
