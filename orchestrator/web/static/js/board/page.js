import { useKeys } from "../keys.js";
import { PULSE_MS, useQuery } from "../live.js";
import { ActionButton } from "../parts/actions.js";
import { Icon } from "../parts/icon.js";
import { Empty, Failure, Pending } from "../parts/states.js";
import { Prose } from "../parts/text.js";
import { html, useLayoutEffect, useState } from "../preact.js";
import { useTitle } from "../title.js";
import { Columns, useLimits } from "./columns.js";
import { Editor } from "./editor.js";
import { Filters, filtersIn, NoMatch } from "./filters.js";
import { NeedsYou } from "./needs-you.js";

/** By project, so that leaving a card returns to the board as it was filtered. */
export const lastBoard = new Map();

export function BoardPage({ project, query }) {
  const [limits, showMore] = useLimits();
  const [creating, setCreating] = useState(false);
  const filters = filtersIn(query);
  const { data: board, error } = useQuery(
    "boards.view",
    { project: project.id, filters, limits },
    { on: (event) => event.project_id === project.id || event.card_id === null, every: pulseOf },
  );
  useTitle(project.name, board?.needs_you.count);
  useKeys({ n: () => setCreating(true) });
  useLayoutEffect(() => void lastBoard.set(project.id, location.hash), [query]);

  const create = html`<button class="button primary" onClick=${() => setCreating(true)}><${Icon} name="plus" />New card</button>`;
  let content;
  if (!board) content = html`<${Pending} error=${error} />`;
  else if (board.columns.some((column) => column.count)) {
    content = html`<${Columns} board=${board} project=${project} onMore=${showMore} movable />`;
  } else if (Object.keys(filters).length) content = html`<${NoMatch} />`;
  else {
    content = html`<${Empty} icon="kanban" title="No cards yet">
      <p>A card is one piece of work. An agent writes its spec, you approve it, and the agent builds it.</p>
      <button class="button primary" onClick=${() => setCreating(true)}>Write the first card</button>
    <//>`;
  }
  return html`<div class="board-page">
    <h1 class="unseen">The board of ${project.name}</h1>
    <div class="toolbar"><${Filters} project=${project} query=${query} archive />${create}</div>
    ${board && error?.status >= 500 && html`<${Failure} error=${error} />`}
    ${board && html`<${Pauses} project=${board.project} /><${NeedsYou} project=${project} needs=${board.needs_you} lane=${board.project.lanes.review} />`}
    ${content}
    ${creating && html`<${Editor} project=${project} onClose=${() => setCreating(false)} />`}
  </div>`;
}

function pulseOf(board) {
  const running = board.columns.some((column) => column.cards.some((card) => card.run));
  return running ? PULSE_MS : 15 * PULSE_MS;
}

function Pauses({ project }) {
  if (!project.pauses.length) return null;
  const resume = { name: "start", label: "Resume", calls: [["projects.set_paused", { paused: false, project: project.id }]] };
  return html`<div class="notice warn">
    <${Icon} name="pause" />
    <div>${project.pauses.map((text) => html`<p><${Prose} text=${text} /></p>`)}</div>
    <${ActionButton} action=${resume} />
  </div>`;
}
