// The board at any moment of the log. Nothing on this page changes anything.
import { Columns, useLimits } from "../board/columns.js";
import { Filters, filtersIn } from "../board/filters.js";
import { actor, count, moment, sentence } from "../format.js";
import { useKeys } from "../keys.js";
import { useQuery } from "../live.js";
import { Icon, IconButton } from "../parts/icon.js";
import { Empty, Pending } from "../parts/states.js";
import { copy } from "../parts/toasts.js";
import { html, useLayoutEffect, useState } from "../preact.js";
import { link, setQuery } from "../router.js";
import { useTitle } from "../title.js";

const SETTLE_MS = 200;

export function HistoryPage({ project, query }) {
  const [limits, showMore] = useLimits();
  const [position, setPosition] = usePosition(query);
  const { data: board, error, loading } = useQuery(
    "boards.view",
    { project: project.id, at: position ? { position } : null, filters: filtersIn(query), limits },
    { on: (event) => event.project_id === project.id, rest: 1000 },
  );
  useTitle(`History · ${project.name}`);
  // Opened with no position, it holds the moment at which it was opened.
  useLayoutEffect(() => {
    if (!position && board && !loading) setPosition(board.slider.last);
  }, [position, board, loading]);
  const step = useSteps(board, loading, setPosition);
  useKeys({ "[": () => step(-1), "]": () => step(1) });

  if (!board) {
    return html`<div class="page">
      <${Pending} error=${error} />${error && html`<a href=${link.history(project.id)}>Go to the latest moment</a>`}
    </div>`;
  }
  const { first, last, previous, next } = board.slider;
  const arrows = (event) => {
    const direction = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    step(direction);
  };
  const share = () => copy(location.origin + location.pathname + link.history(project.id, board.position), "Link");
  return html`<div class="board-page past">
    <section class="scrubber" aria-label="Time travel">
      <div class="scrubber-head">
        <span class="read-only"><${Icon} name="lock" />Read-only</span>
        <h1>The board on ${moment(board.now)}</h1>
        <div class="buttons">
          <button class="button" onClick=${share}><${Icon} name="link" />Copy link</button>
          <a class="button" href=${link.board(project.id)}>Back to live</a>
        </div>
      </div>
      <div class="scrubber-track">
        <${IconButton} icon="chevron-left" label="Previous event" aria-disabled=${!previous} onClick=${() => step(-1)} />
        <input type="range" aria-label="Position in the log" aria-valuetext=${`Event ${board.position}, ${moment(board.now)}`}
          min=${first} max=${last} value=${position || last} onKeyDown=${arrows}
          style=${{ "--passed": `${(100 * ((position || last) - first)) / (last - first || 1)}%` }}
          onInput=${(event) => setPosition(event.target.valueAsNumber)} />
        <${IconButton} icon="chevron-right" label="Next event" aria-disabled=${!next} onClick=${() => step(1)} />
      </div>
      <${Event} event=${board.event} last=${last} />
    </section>
    <div class="toolbar"><${Filters} project=${project} query=${query} /></div>
    ${board.project
      ? html`<${Columns} board=${board} project=${project} onMore=${showMore} />`
      : html`<${Empty} icon="rotate-ccw-clock" title="The project did not exist yet"><p>Move the slider to the right.</p><//>`}
  </div>`;
}

/** The address follows once the slider rests: a browser limits how often it may change. */
function usePosition(query) {
  const linked = /^\d{1,15}$/.test(query.at) ? Number(query.at) : 0;
  const [position, setPosition] = useState(linked);
  // A plain effect runs a frame late, and would undo a move of the slider in between.
  useLayoutEffect(() => setPosition(linked), [linked]);
  useLayoutEffect(() => {
    if (position === linked) return;
    const timer = setTimeout(() => setQuery({ at: position }), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [position, linked]);
  return [position, setPosition];
}

/** Only the board that is shown knows the project's next event, so quick steps wait their turn. */
function useSteps(board, loading, setPosition) {
  const [owed, setOwed] = useState(0);
  useLayoutEffect(() => {
    if (!owed || !board || loading) return;
    const target = owed < 0 ? board.slider.previous : board.slider.next;
    if (target) setPosition(target);
    setOwed((left) => (target ? left - Math.sign(owed) : 0));
  }, [owed, board, loading]);
  return (direction) => setOwed((left) => Math.max(-3, Math.min(3, left + direction)));
}

function Event({ event, last }) {
  if (!event) return null;
  return html`<p class="scrubber-event" role="status" data-position=${event.position}>
    <span class="scrubber-what">
      ${event.card && html`<strong><span class="number">#${event.card.number}</span>${event.card.name}</strong>`}
      <span class="chip">${sentence(event.type.replace(/\B[A-Z]/g, " $&").toLowerCase())}</span>
      <span title=${event.summary}>${sentence(event.summary)}</span>
    </span>
    <span class="muted">by ${actor(event.actor)} · event ${count(event.position)} of ${count(last)}</span>
  </p>`;
}
