// The dependency graph. A card stands to the right of all that it needs.

import { words } from "../format.js";
import { useQuery } from "../live.js";
import { Pending } from "../parts/states.js";
import { html, useState } from "../preact.js";
import { link } from "../router.js";
import { Nothing, Panel } from "./chart.js";

const [WIDTH, HEIGHT, ACROSS, DOWN] = [220, 52, 276, 64];

// Each card takes the first free row from that of its dependencies, so unrelated chains do not cross.
// An edge that skips a layer keeps a row there to itself, and so passes behind no card.
function laidOut(cards) {
  const byId = new Map(cards.map((card) => [card.id, card]));
  const needed = new Set(cards.flatMap((card) => card.depends_on));
  const [places, edges, free] = [new Map(), [], []];
  const take = (depth, wanted) => {
    const row = Math.max(free[depth] ?? 0, wanted);
    free[depth] = row + 1;
    return { depth, row };
  };
  const lanes = new Map();
  const lane = (id, depth) => {
    if (depth === places.get(id).depth) return places.get(id);
    const key = `${id} ${depth}`;
    if (!lanes.has(key)) lanes.set(key, take(depth, lane(id, depth - 1).row));
    return lanes.get(key);
  };
  const place = (card, top) => {
    if (places.has(card.id)) return;
    for (const id of card.depends_on) place(byId.get(id), top);
    const ways = card.depends_on.map((id) => {
      const first = places.get(id).depth;
      return Array.from({ length: card.depth - first }, (_, n) => lane(id, first + n));
    });
    const here = take(card.depth, ways.length ? Math.min(...ways.map((way) => way.at(-1).row)) : top);
    places.set(card.id, here);
    ways.forEach((way, n) => edges.push({ from: byId.get(card.depends_on[n]), to: card, way: [...way, here] }));
  };
  const ends = cards.filter((card) => !needed.has(card.id));
  ends.sort((a, b) => (a.column === "done") - (b.column === "done"));
  for (const card of ends) place(card, Math.max(0, ...free));
  return { places, edges, width: (free.length - 1) * ACROSS + WIDTH, height: (Math.max(...free) - 1) * DOWN + HEIGHT };
}

function line(way) {
  const y = ({ row }) => row * DOWN + HEIGHT / 2;
  const bends = way.slice(1).map((to, n) => {
    const [start, end] = [way[n].depth * ACROSS + WIDTH, to.depth * ACROSS - 6];
    const middle = (start + end) / 2;
    return `${n ? "L" : "M"}${start},${y(way[n])} C${middle},${y(way[n])} ${middle},${y(to)} ${end},${y(to)}`;
  });
  return `${bends.join(" ")} m-2,-4 l6,4 l-6,4`;
}

function Drawing({ cards }) {
  const { places, edges, width, height } = laidOut(cards);
  const [lit, light] = useState(null);
  const numbers = new Map(cards.map((card) => [card.id, `#${card.number}`]));
  return html`<div class="scrolls graph" tabindex="0" role="group" aria-label="Dependency graph">
    <div style=${{ width: `${width}px`, height: `${height}px` }}>
      <svg width=${width} height=${height} aria-hidden="true">
        ${edges.map(({ from, to, way }) => {
          const state = `${from.column === "done" ? "met" : ""} ${lit === from.id || lit === to.id ? "lit" : ""}`;
          return html`<path class=${state} d=${line(way)} />`;
        })}
      </svg>
      ${cards.map((card) => {
        const { depth, row } = places.get(card.id);
        const box = { left: depth * ACROSS, top: row * DOWN, width: WIDTH, height: HEIGHT };
        const style = Object.fromEntries(Object.entries(box).map(([name, px]) => [name, `${px}px`]));
        const needs = card.depends_on.map((id) => numbers.get(id)).join(", ");
        const [on, off] = [() => light(card.id), () => light(null)];
        return html`<a key=${card.id} href=${link.card(card.project_id, card.number)} title=${card.name}
          style=${{ ...style, borderLeftColor: `var(--${card.column})` }}
          onPointerEnter=${on} onFocus=${on} onPointerLeave=${off} onBlur=${off}>
          <strong>#${card.number} ${card.name}</strong>
          <span class="muted">${card.archived ? "Archived" : words(card.status)}</span>
          ${needs && html`<span class="unseen">Needs ${needs}</span>`}
        </a>`;
      })}
    </div>
  </div>`;
}

export function Dependencies({ project, live }) {
  const [finished, setFinished] = useState(false);
  const { data, error } = useQuery("metrics.graph", { project: project.id, finished }, live);
  const tools = html`<label class="check">
    <input type="checkbox" checked=${finished} onChange=${(event) => setFinished(event.target.checked)} />
    Show finished cards
  </label>`;
  const cut = data && !data.whole ? ` Only the first ${data.cards.length} cards are shown.` : "";
  return html`<${Panel} wide title="Dependencies" note="An arrow points at the card that waits.${cut}" tools=${tools}>
    ${!data
      ? html`<${Pending} error=${error} />`
      : data.cards.length
        ? html`<${Drawing} cards=${data.cards} />`
        : html`<${Nothing}>No ${finished ? "" : "unfinished "}card depends on another. Name a card’s dependencies when you create or edit it.<//>`}
  <//>`;
}
