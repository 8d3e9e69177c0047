// The five columns, of the live board or of a past one.
import { count, words } from "../format.js";
import { useKeys } from "../keys.js";
import { Dot, Limit } from "../parts/badges.js";
import { html, useLayoutEffect, useRef, useState } from "../preact.js";
import { shared } from "../state.js";
import { MoveDialog, useDragging } from "./moving.js";
import { Tile } from "./tile.js";

const MORE = 60;
const MOST = 1000;
const NOTHING_HERE = {
  backlog: "New cards wait here",
  planning: "Drop a card here to have its spec written",
  implementation: "Drop a card here to have it built",
  pull_request: "Approved work for a remote waits here to be merged",
  done: "Cards that have landed end here",
};

/** The card whose page was open last. Its tile gets the focus back. */
export const leftCard = shared(null);

/** How many cards of each column the person has asked to see. */
export function useLimits() {
  const [limits, setLimits] = useState({});
  return [limits, (column) => setLimits({ ...limits, [column.name]: Math.min(column.cards.length + MORE, MOST) })];
}

export function Columns({ board, project, onMore, movable }) {
  const root = useRef();
  const drag = useDragging();
  const [moving, setMoving] = useState(null);
  useFocusOnTiles(root);
  useKeys({
    m() {
      const id = movable && document.activeElement.dataset.card;
      setMoving(board.columns.flatMap((column) => column.cards).find((card) => card.id === id));
    },
  });
  const reveal = (name) => root.current.querySelector(`[data-column=${name}]`).scrollIntoView({ behavior: "smooth", block: "nearest" });
  return html`
    <div class="column-jumps narrow-only">
      ${board.columns.map(
        (column) => html`<button class="chip" onClick=${() => reveal(column.name)}>${words(column.name)} <b>${count(column.count)}</b></button>`,
      )}
    </div>
    <div class="columns" ref=${root}>
      ${board.columns.map((column) => {
        const drop = drag.meaningOf(column.name);
        const state = drop ? `${drop.refusal ? "refuses" : "accepts"} ${drag.over === column.name ? "over" : ""}` : "";
        return html`<section key=${column.name} class="column ${state}" data-column=${column.name}
          aria-label=${words(column.name)} ...${movable ? drag.target(column.name) : {}}>
          <${Heading} column=${column} />
          ${drop && html`<p class="drop-meaning">${drop.refusal ?? drop.label}</p>`}
          <ul class="tiles">
            ${column.cards.map(
              (card) => html`<${Tile} key=${card.id} card=${card} project=${project} at=${!board.live && board.now}
                marked=${!movable && board.event?.card?.id === card.id} dragged=${drag.card?.id === card.id}
                source=${movable && drag.source(card)} />`,
            )}
            <${Rest} column=${column} movable=${movable} onMore=${() => onMore(column)} />
          </ul>
        </section>`;
      })}
    </div>
    ${moving && html`<${MoveDialog} card=${moving} onClose=${() => setMoving(null)} />`}
  `;
}

function Heading({ column: { name, count: matching, total, lane } }) {
  return html`<div class="column-head">
    <${Dot} colour=${name} />
    <h2>${words(name)}</h2>
    <span class="muted">${matching === total ? count(total) : `${count(matching)} of ${count(total)}`}</span>
    <${Limit} lane=${lane} label="WIP" />
  </div>`;
}

function Rest({ column, movable, onMore }) {
  const left = column.count - column.cards.length;
  if (!column.count) return html`<li class="column-note">${movable && !column.total ? NOTHING_HERE[column.name] : "No cards"}</li>`;
  if (!left) return null;
  if (column.cards.length >= MOST) return html`<li class="column-note">Search to find the other ${count(left)}</li>`;
  return html`<li><button class="button quiet more" onClick=${onMore}>Show more (${count(left)} left)</button></li>`;
}

/** Arrows go from tile to tile, and the focus follows a card that changes column. */
function useFocusOnTiles(root) {
  const focused = document.activeElement?.dataset.card;
  useLayoutEffect(() => {
    if (focused && document.activeElement === document.body) root.current.querySelector(`[data-card=${focused}]`)?.focus();
  });
  useLayoutEffect(() => {
    if (document.activeElement.matches("main")) root.current.querySelector(`[data-card=${leftCard.get()}]`)?.focus();
    leftCard.set(null);
  }, []);
  const step = (across, down) => (event) => {
    if (event.target.matches("input")) return false;
    const grid = [...root.current.children].map((column) => [...column.querySelectorAll("[data-card]")]).filter((tiles) => tiles.length);
    const x = grid.findIndex((tiles) => tiles.includes(document.activeElement));
    if (x < 0) return grid[0]?.[0].focus();
    const tiles = grid[x + across] ?? grid[x];
    tiles[Math.min(Math.max(grid[x].indexOf(document.activeElement) + down, 0), tiles.length - 1)].focus();
  };
  useKeys({ ArrowLeft: step(-1, 0), ArrowRight: step(1, 0), ArrowUp: step(0, -1), ArrowDown: step(0, 1) });
}
