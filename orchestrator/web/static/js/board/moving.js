// Moving a card to a column, by a drag or from a list. The service says what each move means.
import { call } from "../api.js";
import { words } from "../format.js";
import { useQuery } from "../live.js";
import { perform } from "../parts/actions.js";
import { Dot } from "../parts/badges.js";
import { Dialog } from "../parts/dialog.js";
import { Pending } from "../parts/states.js";
import { complain, say } from "../parts/toasts.js";
import { html, useRef, useState } from "../preact.js";

async function move(card, meaning) {
  if (meaning?.refusal) say(`#${card.task_number} stays where it is. ${meaning.refusal}.`, "info");
  else if (meaning) await perform(meaning, `#${card.task_number} ${card.name}`);
}

export function useDragging() {
  const held = useRef(null);
  const [shown, show] = useState({});
  const end = () => {
    held.current = null;
    show({});
  };
  return {
    card: shown.card,
    over: shown.over,
    meaningOf: (column) => shown.drops?.[column],
    source: (card) => ({
      onDragStart(event) {
        event.dataTransfer.effectAllowed = "move";
        const drag = (held.current = { card, drops: call("card_page.drops", { card: card.id }) });
        drag.drops.then((drops) => held.current === drag && show((last) => ({ ...last, card, drops })), complain);
        // A card that changes column in mid-drag loses its element, and so never hears `dragend`.
        addEventListener("pointerover", end, { once: true });
      },
      onDragEnd: end,
    }),
    target: (column) => {
      const hover = (event) => {
        if (!held.current) return;
        event.preventDefault();
        if (shown.over !== column) show((last) => ({ ...last, over: column }));
      };
      return {
        onDragEnter: hover,
        onDragOver: hover,
        onDrop(event) {
          if (!held.current) return;
          event.preventDefault();
          const { card, drops } = held.current;
          end();
          drops.then((meanings) => move(card, meanings[column]), () => {});
        },
      };
    },
  };
}

export function MoveDialog({ card, onClose }) {
  const { data: drops, error } = useQuery("card_page.drops", { card: card.id });
  const choose = (meaning) => () => {
    onClose();
    move(card, meaning);
  };
  return html`<${Dialog} title=${`Move #${card.task_number}`} onClose=${onClose}>
    ${!drops
      ? html`<${Pending} error=${error} />`
      : Object.entries(drops).map(
          ([column, meaning]) => html`<button class="button move" disabled=${Boolean(meaning.refusal)} onClick=${choose(meaning)}>
            <${Dot} colour=${column} />${words(column)}
            <span class="muted">${meaning.refusal ?? meaning.label}</span>
          </button>`,
        )}
  <//>`;
}
