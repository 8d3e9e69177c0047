import { Dialog } from "../parts/dialog.js";
import { html } from "../preact.js";

const SHORTCUTS = {
  Anywhere: { b: "Board", h: "History", f: "Flow", "?": "This list", "Ctrl Enter": "Send a form" },
  Board: {
    n: "New card",
    "/": "Search",
    "↑ ↓ ← →": "Go from card to card",
    Enter: "Open the card",
    m: "Move the card, as a drag would",
  },
  Card: { "1 2 3 4 5": "Go to a tab", e: "Edit", Esc: "Back to the board" },
  History: { "[ ]": "Previous and next event" },
};

export function Shortcuts({ onClose }) {
  return html`<${Dialog} title="Keyboard shortcuts" onClose=${onClose}>
    ${Object.entries(SHORTCUTS).map(
      ([place, keys]) => html`<section class="shortcuts">
        <h3>${place}</h3>
        <dl>
          ${Object.entries(keys).map(
            ([key, does]) => html`<dt>${does}</dt><dd>${key.split(" ").map((each) => html`<kbd>${each}</kbd>`)}</dd>`,
          )}
        </dl>
      </section>`,
    )}
  <//>`;
}
