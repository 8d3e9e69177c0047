import { call, request, upload } from "../api.js";
import { size } from "../format.js";
import { attempt, perform, useBusy } from "../parts/actions.js";
import { Icon, IconButton } from "../parts/icon.js";
import { complain } from "../parts/toasts.js";
import { html, useEffect, useRef, useState } from "../preact.js";

const PREVIEW_BYTES = 5e6;

/** Its type is always `application/octet-stream`, so its address cannot be opened as a page. */
async function contentOf(file) {
  return (await request(`/web/cards/${file.spec_task_id}/attachments/${file.id}`)).blob();
}

async function download(file) {
  const href = URL.createObjectURL(await contentOf(file));
  Object.assign(document.createElement("a"), { href, download: file.filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function Attachments({ card }) {
  const picker = useRef();
  const [busy, during] = useBusy();
  const attach = (files) =>
    files.length && during(() => attempt(async () => call("editing.attach", { card: card.id, files: await upload(files) })));
  const picked = ({ target }) => {
    attach([...target.files]);
    target.value = "";
  };
  const dropped = (event) => {
    event.preventDefault();
    attach([...event.dataTransfer.files]);
  };
  return html`<section class="panel attachments" aria-label="Attachments" onDragOver=${(event) => event.preventDefault()} onDrop=${dropped}>
    <div class="panel-head">
      <h2>Attachments</h2>
      <button class="button quiet" aria-busy=${busy} onClick=${() => picker.current.click()}><${Icon} name="paperclip" />Attach</button>
      <input ref=${picker} type="file" multiple hidden onChange=${picked} />
    </div>
    ${card.attachments.length
      ? html`<ul>${card.attachments.map((file) => html`<${Attachment} key=${file.id} file=${file} />`)}</ul>`
      : html`<p class="hint">Drop files here for the agent to read.</p>`}
  </section>`;
}

function Attachment({ file }) {
  const remove = {
    label: "Remove",
    confirm: "The file is deleted for good.",
    calls: [["editing.detach", { card: file.spec_task_id, attachment: file.id }]],
  };
  return html`<li>
    <${Thumbnail} file=${file} />
    <button class="attachment-name" title=${`Download ${file.filename}`} onClick=${() => download(file).catch(complain)}>
      <span>${file.filename}</span><span class="hint">${size(file.size_bytes)}${file.caption && ` · ${file.caption}`}</span>
    </button>
    <${IconButton} icon="trash" label=${`Remove ${file.filename}`} onClick=${() => perform(remove, file.filename)} />
  </li>`;
}

/** A `data:` address has no origin, so an SVG gains nothing even if it is opened in a tab of its own. */
function Thumbnail({ file }) {
  const [address, setAddress] = useState(null);
  useEffect(() => {
    if (!file.mime_type.startsWith("image/") || file.size_bytes > PREVIEW_BYTES) return;
    const reader = new FileReader();
    reader.onload = () => setAddress(reader.result);
    contentOf(file).then((blob) => reader.readAsDataURL(new Blob([blob], { type: file.mime_type })), () => {});
  }, []);
  return html`<span class="thumbnail">
    ${address ? html`<img src=${address} alt="" onError=${() => setAddress(null)} />` : html`<${Icon} name="file-text" />`}
  </span>`;
}
