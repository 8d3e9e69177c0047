import { count, moment, now, plural, rate, span } from "../format.js";
import { useQuery } from "../live.js";
import { Empty, Pending } from "../parts/states.js";
import { html, useMemo } from "../preact.js";
import { setQuery } from "../router.js";
import { useTitle } from "../title.js";
import { Cost, CumulativeFlow, LeadTime, Throughput, TimeLost, costText } from "./charts.js";
import { Dependencies } from "./graph.js";
import { WhatIf } from "./what-if.js";

const HOUR_MS = 3_600_000;
const PERIODS = { "1h": ["Hour", 1], "24h": ["Day", 24], "7d": ["Week", 168], "30d": ["Month", 720], all: ["All"] };
const REST_MS = 10_000;

const Stat = ({ name, value, children }) =>
  html`<div class="panel stat"><dt class="muted">${name}</dt><dd>${value}</dd><dd class="muted">${children}</dd></div>`;

function Stats({ flow }) {
  const { lead_time: lead, throughput, cost } = flow;
  const held = (name) => flow.cumulative_flow.columns[name].at(-1);
  const lasted = (Date.parse(flow.to) - Date.parse(flow.from)) / 1000;
  const { runs, unpriced_runs: unpriced } = cost.total;
  return html`<dl class="stats wide">
    <${Stat} name="Finished" value=${count(throughput.cards)}>${lasted >= 86400 ? `${rate(throughput.cards_per_day)} a day` : `in ${span(lasted)}`}<//>
    <${Stat} name="Median lead time" value=${throughput.cards ? span(lead.median_seconds) : "–"}>
      ${throughput.cards ? `90% within ${span(lead.p90_seconds)}` : "none has finished"}
    <//>
    <${Stat} name="Under way" value=${count(held("planning") + held("implementation") + held("pull_request"))}>
      ${count(held("backlog"))} in the backlog
    <//>
    <${Stat} name="Cost" value=${runs ? costText(cost.total) : "–"}>
      ${unpriced ? `${count(unpriced)} of ${count(runs)} runs gave no cost` : plural(runs, "run")}
    <//>
  </dl>`;
}

export function FlowPage({ project, query }) {
  const period = Object.hasOwn(PERIODS, query.period) ? query.period : "30d";
  const hours = PERIODS[period][1];
  const since = useMemo(() => ({ at: hours ? now.get() - hours * HOUR_MS : 0 }), [hours]);
  const live = { on: (event) => event.project_id === project.id, rest: REST_MS };
  const { data: flow, error } = useQuery("metrics.flow", { project: project.id, since }, live);
  useTitle(`Flow · ${project.name}`);
  const isBare = flow && !flow.cost.total.runs && !Object.values(flow.cumulative_flow.columns).flat().some(Boolean);
  return html`<div class="page flow">
    <header>
      <div>
        <h1>Flow</h1>
        <p class="muted">${flow ? `Since ${moment(flow.from)}` : "\u00a0"}</p>
      </div>
      <div class="segmented" role="group" aria-label="Period">
        ${Object.entries(PERIODS).map(
          ([key, [name]]) => html`<button aria-pressed=${key === period} onClick=${() => setQuery({ period: key })}>${name}</button>`,
        )}
      </div>
    </header>
    ${!flow
      ? html`<${Pending} error=${error} />`
      : isBare
        ? html`<${Empty} icon="chart-line" title="Nothing to measure yet">
            Create a card on the board and start it. As cards finish, this page shows how long they took, what they waited for and what they cost.
          <//>`
        : html`<div class="panels" key=${project.id}>
            ${[Stats, CumulativeFlow, LeadTime, Throughput, TimeLost, Cost].map((Part) => html`<${Part} flow=${flow} />`)}
            <${Dependencies} project=${project} live=${live} />
            <${WhatIf} project=${project} />
          </div>`}
  </div>`;
}
