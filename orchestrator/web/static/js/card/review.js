// The verdict at a gate, with the comments on lines that go with it.
import { call } from "../api.js";
import { plural } from "../format.js";
import { attempt, useBusy } from "../parts/actions.js";
import { confirm } from "../parts/dialog.js";
import { Icon } from "../parts/icon.js";
import { say } from "../parts/toasts.js";
import { html } from "../preact.js";
import { useDraft } from "../state.js";

/** One draft for each revision, so that a comment cannot land on a line of a later revision. */
export function useReview(card) {
  const [draft, setDraft] = useDraft(`review.${card.id}.${card.revision}`, { comments: "", lines: {} });
  return {
    ...draft,
    setComments: (comments) => setDraft({ ...draft, comments }),
    setLine(key, comment) {
      const { [key]: _, ...others } = draft.lines;
      setDraft({ ...draft, lines: comment ? { ...draft.lines, [key]: comment } : others });
    },
    discardLines: () => setDraft({ ...draft, lines: {} }),
    clear: () => setDraft(undefined),
  };
}

export function Review({ card, review }) {
  const [busy, during] = useBusy();
  const lines = Object.values(review.lines).filter((line) => line.text.trim());
  const what = card.gate === "spec" ? "spec" : "changes";
  const judge = (approved) => () =>
    during(async () => {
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
  return html`<section class="panel review" aria-label="Review">
    <h2>Review the ${what}</h2>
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
      <button class="button ${lines.length ? "" : "primary"}" aria-busy=${busy} disabled=${lines.length > 0} onClick=${judge(true)}>
        <${Icon} name="check" />Approve
      </button>
    </div>
  </section>`;
}
