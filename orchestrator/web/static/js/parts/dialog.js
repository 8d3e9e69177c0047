import { html, useLayoutEffect, useRef } from "../preact.js";
import { shared } from "../state.js";
import { IconButton } from "./icon.js";

export function Dialog({ title, onClose, wide, children }) {
  const dialog = useRef();
  useLayoutEffect(() => {
    const [element, opener] = [dialog.current, document.activeElement];
    element.showModal();
    element.querySelector("[data-first]")?.focus();
    return () => {
      element.close();
      opener?.focus();
    };
  }, []);
  return html`<dialog ref=${dialog} class=${wide ? "wide" : ""} aria-label=${title} onClose=${onClose}>
    <div class="dialog-head">
      <h2>${title}</h2>
      <${IconButton} icon="x" label="Close" onClick=${onClose} />
    </div>
    ${children}
  </dialog>`;
}

const question = shared(null);

/** Resolves to whether the person agreed. */
export function confirm(title, text, verb, subject) {
  return new Promise((resolve) => question.set({ title, text, verb, subject, resolve }));
}

export function Confirmation() {
  const asked = question.use();
  if (!asked) return null;
  const answer = (agreed) => () => {
    question.set(null);
    asked.resolve(agreed);
  };
  return html`<${Dialog} title=${asked.title} onClose=${answer(false)}>
    ${asked.subject && html`<p><strong>${asked.subject}</strong></p>`}
    <p class="muted">${asked.text}</p>
    <div class="buttons">
      <button class="button" data-first onClick=${answer(false)}>Cancel</button>
      <button class="button danger" onClick=${answer(true)}>${asked.verb}</button>
    </div>
  <//>`;
}
