import { cost, words } from "../format.js";
import { Labels, Priority, Status } from "../parts/badges.js";
import { Icon } from "../parts/icon.js";
import { Age, Prose } from "../parts/text.js";
import { Component, html } from "../preact.js";
import { link } from "../router.js";

export class Tile extends Component {
  // Every event brings the whole board, in which few cards have changed.
  shouldComponentUpdate(next) {
    return JSON.stringify(next) !== JSON.stringify(this.props);
  }

  componentDidMount() {
    this.componentDidUpdate({});
  }

  componentDidUpdate(last) {
    if (this.props.marked && !last.marked) this.element.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  render({ card, project, at, marked, dragged, source }) {
    const trouble = card.status.endsWith("_failed") && card.error;
    const spent = cost(card.usage);
    return html`<li ref=${(element) => (this.element = element)}>
      <a class="tile ${marked ? "marked" : ""} ${dragged ? "dragged" : ""}" href=${link.card(project.id, card.task_number)}
        data-card=${card.id} title=${at ? "Open the card as it is now" : null} draggable=${Boolean(source)} ...${source || {}}>
        <div class="tile-head">
          <${Priority} priority=${card.priority} />
          <span class="number">#${card.task_number}</span>
          ${card.new && html`<span class="new">New</span>`}
          ${!["backlog", "done"].includes(card.status) && html`<${Status} status=${card.status} run=${card.run} cause=${card.cause} />`}
        </div>
        <h3>${card.name}</h3>
        <${Activity} card=${card} />
        ${card.queue_reason && html`<p class="tile-line waiting" title=${card.queue_reason}><${Icon} name="hourglass" /><span><${Prose} text=${card.queue_reason} /></span></p>`}
        ${trouble && html`<p class="tile-line trouble"><${Icon} name="circle-x" /><span>${trouble}</span></p>`}
        ${card.labels.length > 0 && html`<div class="chips"><${Labels} labels=${card.labels} most=${3} /></div>`}
        <div class="tile-foot">
          <span class="tile-agent" title="Its agent"><${Icon} name="bot" /><span>${card.agent}</span></span>
          ${spent && html`<span title="What it has cost">${spent}</span>`}
          <${Age} since=${card.status_updated_at} at=${at} />
        </div>
      </a>
    </li>`;
  }
}

export function Activity({ card: { status_line, activity, run } }) {
  if (!status_line && !activity) return null;
  const attempt = run?.attempt > 1 ? `, attempt ${run.attempt}` : "";
  return html`<p class="tile-line activity" title=${activity && words(activity) + attempt}>
    <span class="pulse ${activity ?? "working"}" role="img" aria-label=${activity ?? "status"}></span>
    <span>${status_line || words(activity) + attempt}</span>
  </p>`;
}
