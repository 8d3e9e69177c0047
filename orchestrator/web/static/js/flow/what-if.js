// The project's history under other limits, beside what really happened.

import { call } from "../api.js";
import { plural, rate, span, words } from "../format.js";
import { Icon } from "../parts/icon.js";
import { Failure } from "../parts/states.js";
import { html, useState } from "../preact.js";
import { Nothing, Panel } from "./chart.js";

function Change({ was, would, moreIsBetter }) {
  if (!was) return would ? html`<span class="worse">new</span>` : "same";
  const percent = Math.round((100 * (would - was)) / was);
  if (!percent) return html`<span class="muted">same</span>`;
  const kind = percent > 0 === Boolean(moreIsBetter) ? "better" : "worse";
  return html`<span class=${kind}>${percent > 0 ? "+" : "−"}${Math.abs(percent).toLocaleString()}%</span>`;
}

function Row({ label, was = 0, would = 0, text = span, moreIsBetter }) {
  const most = Math.max(was, would) || 1;
  const cell = (value, kind) => html`<td>
    ${value ? text(value) : "–"}<span class="gauge ${kind}" style=${{ width: `${(100 * value) / most}%` }} />
  </td>`;
  return html`<tr>
    <th scope="row">${label}</th>
    ${cell(was, "was")}${cell(would, "would")}
    <td><${Change} ...${{ was, would, moreIsBetter }} /></td>
  </tr>`;
}

function Comparison({ result: { cards: total, recorded, simulated, assumptions, labels } }) {
  if (!total) return html`<${Nothing}>No card has finished yet, so there is no history to run again.<//>`;
  const [was, would] = [recorded.figures, simulated.figures];
  const pair = (name) => ({ was: was[name], would: would[name] });
  const changed = Object.keys(recorded.wip_limits)
    .map((lane) => [`${lane} limit`, recorded.wip_limits[lane] || "none", simulated.wip_limits[lane] || "none"])
    .concat([["workers", recorded.workers, simulated.workers]])
    .filter(([, before, after]) => before !== after)
    .map(([name, before, after]) => `${name} ${before} → ${after}`);
  return html`<table class="table comparison">
      <caption class="muted">
        ${plural(total, "card")}, ${changed.length ? `with ${changed.join(", ")}` : "with the same limits, which shows how close the model is"}.
      </caption>
      <thead>
        <tr>${["Figure", "Really", "Simulated", "Change"].map((name) => html`<th scope="col">${name}</th>`)}</tr>
      </thead>
      <tbody>
        <${Row} label="Lead time, median" ...${pair("lead_median_seconds")} />
        <${Row} label="Lead time, 90th percentile" ...${pair("lead_p90_seconds")} />
        <${Row} label="Cards a day" ...${pair("cards_per_day")} text=${rate} moreIsBetter />
        <${Row} label="Total time" ...${pair("total_seconds")} />
        ${Object.entries(labels).map(
          ([reason, label]) =>
            html`<${Row} label="Waiting for ${label}" was=${was.lost_seconds[reason]} would=${would.lost_seconds[reason]} />`,
        )}
      </tbody>
    </table>
    <details class="figures">
      <summary><${Icon} name="chevron-right" />What the simulation assumes</summary>
      <ul>${assumptions.map((text) => html`<li>${text}</li>`)}</ul>
    </details>`;
}

export function WhatIf({ project }) {
  const [{ result, error, isRunning }, setState] = useState({});

  async function simulate(event) {
    event.preventDefault();
    if (isRunning) return;
    const given = [...new FormData(event.target)].filter(([, text]) => text !== "");
    const { workers, ...limits } = Object.fromEntries(given.map(([name, text]) => [name, Number(text)]));
    setState({ result, isRunning: true });
    try {
      setState({ result: await call("metrics.simulate", { project: project.id, limits, workers }) });
    } catch (error) {
      setState({ error });
    }
  }

  const field = (name, least, placeholder) => html`<label class="field">
    <span>${words(name)}</span>
    <input type="number" inputmode="numeric" name=${name} min=${least} max="100000" placeholder=${placeholder} />
  </label>`;
  const note = "Runs the whole history again under other limits, and changes nothing. 0 is unlimited.";
  return html`<${Panel} wide title="What if" note=${note}>
    <form class="what-if" onSubmit=${simulate}>
      ${Object.entries(project.lanes).map(([lane, { limit }]) => field(lane, 0, `Now ${limit || "none"}`))}
      ${field("workers", 1, "As it was")}
      <button class="button primary" aria-disabled=${Boolean(isRunning)}>${isRunning ? "Simulating…" : "Simulate"}</button>
    </form>
    <div aria-live="polite" aria-busy=${Boolean(isRunning)}>
      ${error && html`<${Failure} error=${error} />`} ${result && html`<${Comparison} result=${result} />`}
    </div>
  <//>`;
}
