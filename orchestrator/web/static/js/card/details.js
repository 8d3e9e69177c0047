import { cost, moment } from "../format.js";
import { Labels, Priority } from "../parts/badges.js";
import { Icon } from "../parts/icon.js";
import { Prose, Task } from "../parts/text.js";
import { html } from "../preact.js";
import { link } from "../router.js";
import { Attachments } from "./attachments.js";

export function Details({ card }) {
  const facts = {
    Priority: html`<${Priority} priority=${card.priority} named />`,
    Agent: card.agent,
    Assignee: card.assignee,
    Labels: card.labels.length && html`<div class="chips"><${Labels} labels=${card.labels} /></div>`,
    Cost: cost(card.usage),
    Context: card.context_usage?.percent != null && `${card.context_usage.percent}% used`,
    "Depends on": card.depends_on.length && card.depends_on.map((other) => html`<${Dependency} card=${card} other=${other} />`),
    "Pull request": card.repo_pull_requests?.map((pull) => html`<${Pull} pull=${pull} />`),
    Branch: card.branch_name && html`<code>${card.branch_name}</code>`,
    Commit: card.merge_commit_hash && html`<code>${card.merge_commit_hash.slice(0, 12)}</code>`,
    Created: moment(card.created_at),
  };
  return html`
    <section class="panel" aria-label="Details">
      <dl class="facts">
        ${Object.entries(facts).map(([name, value]) => (value ? html`<dt>${name}</dt><dd>${value}</dd>` : null))}
      </dl>
    </section>
    ${card.checklist && html`<${Checklist} checklist=${card.checklist} />`}
    <${Attachments} card=${card} />
  `;
}

function Dependency({ card, other }) {
  return html`<a class="related" href=${link.card(card.project_id, other.number)} title=${other.status}>
    <${Icon} name=${other.status === "done" ? "circle-check" : "hourglass"} /><span>#${other.number} ${other.name}</span>
  </a>`;
}

function Pull({ pull }) {
  const address = /^https?:\/\//i.test(pull.pr_url) ? pull.pr_url : null;
  return html`<a class="related" href=${address} target="_blank" rel="noopener noreferrer">
    <${Icon} name="external-link" /><span>#${pull.pr_number} ${pull.pr_state}${pull.ci_status && `, checks ${pull.ci_status}`}</span>
  </a>`;
}

function Checklist({ checklist: { tasks, completed_tasks, total_tasks } }) {
  return html`<section class="panel checklist" aria-label="Checklist">
    <div class="panel-head"><h2>Checklist</h2><span class="muted">${completed_tasks} of ${total_tasks}</span></div>
    <progress aria-label="Tasks completed" value=${completed_tasks} max=${total_tasks}></progress>
    <ul tabindex="0">${tasks.map((task) => html`<${Task} status=${task.status}><${Prose} text=${task.description} /><//>`)}</ul>
  </section>`;
}
