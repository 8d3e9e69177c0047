// The card's diff. At its gate, any line takes a comment.
import { call } from "../api.js";
import { count, plural } from "../format.js";
import { useQuery } from "../live.js";
import { useBusy } from "../parts/actions.js";
import { Icon, IconButton } from "../parts/icon.js";
import { Empty, Pending } from "../parts/states.js";
import { complain } from "../parts/toasts.js";
import { html, useLayoutEffect, useRef, useState } from "../preact.js";

const SIGNS = { added: "+", removed: "−" };

export function Changes({ card, review }) {
  const on = (event) => event.card_id === card.id && /^(Work|Card|Landing)/.test(event.type);
  const { data: diff, error } = useQuery("diffs.files", { card: card.id }, { on });
  if (!diff) return html`<${Pending} error=${error} />`;
  const total = diff.repositories.reduce((sum, repository) => sum + repository.file_count, 0);
  if (!total) {
    return html`<${Empty} icon="file-diff" title="No changes yet"><p>When its agent has finished, the diff is here for you to comment on.</p><//>`;
  }
  const open = card.gate === "implementation" ? review : null;
  return html`
    <p class="diff-summary">
      <strong>${plural(total, "file")} ${diff.landed ? "landed" : "changed"}</strong><${Tally} ...${diff} />
      ${open && html`<span class="hint">Select a line’s number to comment on it.</span>`}
    </p>
    ${diff.repositories.map(
      ({ name, commit, files, file_count }) => html`
        ${files.map((file) => html`<${File} key=${`${commit}/${file.path}`} card=${card} repository=${name} file=${file} review=${open} />`)}
        ${file_count > files.length &&
        html`<p class="hint">${plural(file_count - files.length, "more file")} are in <code>helix spectask diff ${card.task_number}</code>.</p>`}
      `,
    )}
  `;
}

function Tally({ added, removed }) {
  return html`<span class="diff-tally"><span class="plus">+${count(added ?? 0)}</span><span class="minus">−${count(removed ?? 0)}</span></span>`;
}

function File({ card, repository, file, review }) {
  const [{ lines, next }, setLoaded] = useState(file);
  const [busy, during] = useBusy();
  const more = async () => {
    const page = await call("diffs.file", { card: card.id, repository, path: file.path, offset: next });
    setLoaded({ lines: [...lines, ...page.lines], next: page.next });
  };
  const unshown = (file.binary && "A binary file") || (file.too_large && "Too large to show here") || (!lines.length && next === null && "No lines changed");
  return html`<details class="diff-file" open>
    <summary>
      <${Icon} name="chevron-right" />
      <code>${file.old_path && file.old_path !== file.path ? `${file.old_path} → ` : ""}${file.label}</code>
      ${file.change !== "modified" && html`<span class="chip">${file.change}</span>`}
      <${Tally} ...${file} />
    </summary>
    ${lines.map((line) => html`<${Line} file=${file} line=${line} review=${review} />`)}
    ${unshown && html`<p class="diff-note">${unshown}</p>`}
    ${next !== null &&
    html`<button class="button quiet more" aria-busy=${busy} onClick=${() => during(() => more().catch(complain))}>
      ${lines.length ? "Show more lines" : "Show the changes"}
    </button>`}
  </details>`;
}

function Line({ file, line, review }) {
  const [opened, setOpened] = useState(false);
  if (line.kind === "hunk" || line.kind === "note") return html`<div class="diff-note ${line.kind}">${line.text}</div>`;
  const removed = line.kind === "removed";
  const place = { path: file.label, line: removed ? line.old : line.new, removed, code: line.text };
  const key = `${place.path}:${removed ? "-" : ""}${place.line}`;
  const comment = review?.lines[key];
  const numbers = html`<span data-number=${line.old}></span><span data-number=${line.new}></span>`;
  const where = `${removed ? "removed " : ""}line ${place.line} of ${place.path}`;
  const discard = () => {
    review.setLine(key, null);
    setOpened(false);
  };
  return html`
    <div class="diff-line ${line.kind}">
      ${review
        ? html`<button class="gutter" aria-label=${`Comment on ${where}`} onClick=${() => setOpened(true)}>${numbers}</button>`
        : html`<span class="gutter">${numbers}</span>`}
      <span class="sign">${SIGNS[line.kind]}</span><code>${line.text}</code>
    </div>
    ${review && (opened || comment) &&
    html`<${Comment} where=${where} text=${comment?.text ?? ""} focus=${opened} onDiscard=${discard}
      onInput=${(text) => review.setLine(key, { ...place, text })} />`}
  `;
}

function Comment({ where, text, focus, onInput, onDiscard }) {
  const box = useRef();
  useLayoutEffect(() => void (focus && box.current.focus()), [focus]);
  return html`<div class="line-comment">
    <textarea ref=${box} rows="2" aria-label=${`Change to ask for on ${where}`} placeholder="What should change here?" value=${text}
      onInput=${(event) => onInput(event.target.value)} onKeyDown=${(event) => event.key === "Escape" && !text && onDiscard()} />
    <${IconButton} icon="trash" label="Discard this comment" onClick=${onDiscard} />
    <p class="hint">Kept as you type, and sent when you request changes.</p>
  </div>`;
}
