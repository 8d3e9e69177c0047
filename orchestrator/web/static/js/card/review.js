// The verdict at a gate, with the comments on lines that go with it.
import { call } from "../api.js";
import { plural } from "../format.js";
import { attempt, useBusy } from "../parts/actions.js";
import { confirm } from "../parts/dialog.js";
import { Icon } from "../parts/icon.js";
import { say } from "../parts/toasts.js";
import { html, useState } from "../preact.js";
import { useDraft } from "../state.js";

/** What the person has typed, and whether a revision that they did not ask for has replaced the one they read. */
export function useReview(card) {
  const { revision } = card;
  const [kept, keep] = useDraft(`review.${card.id}`, null);
  const [seen] = useState({});
  if (card.gate && revision !== seen.judged) seen.read ??= kept?.revision ?? revision;
  const draft = kept?.revision === revision ? kept : { revision, comments: carriedOver(kept), lines: {} };
  const setDraft = (next) => keep(next.comments || Object.keys(next.lines).length ? next : undefined);
  return {
    ...draft,
    replaced: Boolean(seen.read) && seen.read !== revision,
    judged: seen.judged === revision,
    setComments: (comments) => setDraft({ ...draft, comments }),
    setLine(key, comment) {
      const { [key]: _, ...others } = draft.lines;
      setDraft({ ...draft, lines: comment ? { ...draft.lines, [key]: comment } : others });
    },
    discardLines: () => setDraft({ ...draft, lines: {} }),
    acknowledge() {
      seen.read = revision;
      setDraft(draft);
    },
    clear() {
      Object.assign(seen, { read: null, judged: revision });
      keep(undefined);
    },
  };
}

const written = (lines) => Object.values(lines).filter((line) => line.text.trim());

/** A line's number means nothing in a later revision, so its comment joins the general ones. */
function carriedOver(draft) {
  if (!draft) return "";
  const lines = written(draft.lines).map(({ path, code, text }) => `${path}, at “${code.trim().slice(0, 200)}”: ${text}`);
  return [draft.comments, ...lines].filter(Boolean).join("\n");
}

export function Review({ card, review, onRead }) {
  const [busy, during] = useBusy();
  const lines = written(review.lines);
  const what = card.gate === "spec" ? "spec" : "changes";
  const judge = (approved) => () =>
    during(async () => {
      if (review.judged) return;
      const verdict = { card: card.id, revision: card.revision, approved, comments: review.comments, lines };
      await attempt(async () => {
        await call("card_page.review", verdict);
        review.clear();
        say(approved ? `Approved the ${what} of #${card.task_number}` : `Sent #${card.task_number} back to its agent`);
      });
    });
  const discard = async () =>
    (await confirm("Discard your line comments?", "They have not been sent to the agent.", "Discard")) && review.discardLines();
  const hint = card.gate === "spec" ? "To request changes, say what they are." : "To request changes, say what they are here or on lines of the diff.";
  return html`<section class="panel verdict" aria-label="Review">
    <h2>Review the ${what}</h2>
    ${review.replaced &&
    html`<p class="notice warn" role="alert">
      <span>This is newer than what you had read. <button class="link" onClick=${onRead}>Read it</button></span>
    </p>`}
    <textarea rows="3" aria-label="Comments for the agent" placeholder="Comments for the agent" value=${review.comments}
      onInput=${(event) => review.setComments(event.target.value)} />
    ${lines.length
      ? html`<p class="hint">
          ${plural(lines.length, "line comment")} will go with your request. <button class="link" onClick=${discard}>Discard</button>
        </p>`
      : html`<p class="hint">${hint}</p>`}
    <div class="buttons">
      <button class="button ${lines.length ? "primary" : ""}" aria-busy=${busy} disabled=${!lines.length && !review.comments.trim()} onClick=${judge(false)}>
        Request changes
      </button>
      <button class="button ${lines.length ? "" : "primary"}" aria-busy=${busy} disabled=${lines.length > 0 || review.replaced} onClick=${judge(true)}>
        <${Icon} name="check" />Approve
      </button>
    </div>
  </section>`;
}
