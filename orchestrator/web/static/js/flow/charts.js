import { count, moment, money, plural, sentence, span, words } from "../format.js";
import { html } from "../preact.js";
import { go, link } from "../router.js";
import { Chart, Figures, Nothing, Panel, Swatch } from "./chart.js";
import { UNITS, clockTime, dayName, durationTicks, numberTicks, roundDuration } from "./scales.js";

const DAY_MS = 86_400_000;
const WIDEST_BAR = 40;

const period = (flow) => ({ from: Date.parse(flow.from), to: Date.parse(flow.to) });

export function costText({ cost_usd, unpriced_runs }) {
  return cost_usd === null ? "Unknown" : `${unpriced_runs ? "≥ " : ""}${money(cost_usd)}`;
}

export function CumulativeFlow({ flow }) {
  const { at, positions, columns } = flow.cumulative_flow;
  const names = Object.keys(columns);
  const points = at.map((stamp, n) => ({ at: Date.parse(stamp), stamp, n }));
  // Done lies at the bottom, so a band's top is its own count and those of all later columns.
  const top = (band, n) => names.slice(band).reduce((sum, name) => sum + columns[name][n], 0);
  const most = Math.max(...points.map(({ n }) => top(0, n)));
  // On an old board, what was done long ago would flatten every other band, so the axis starts above it.
  const least = Math.min(...columns.done);
  const rounded = (from) => least - (least % numberTicks(most - from)[1]);
  const base = rounded(rounded(least));
  const draw = (x, y, chosen) => {
    const edge = (band) => points.map(({ at, n }) => `${x(at)},${y(Math.max(top(band, n) - base, 0))}`);
    return html`${names.map(
      (name, band) =>
        html`<polygon class="band" fill="var(--${name})" points=${[...edge(band), ...edge(band + 1).reverse()].join(" ")} />`,
    )}
    ${chosen && html`<line class="cursor" x1=${x(chosen.at)} x2=${x(chosen.at)} y1="4" y2=${y(0)} />`}`;
  };
  const key = (name) => html`<${Swatch} colour=${name} />${words(name)}`;
  const readout = ({ stamp, n }) => html`<strong>${moment(stamp)}</strong>
    ${names.map((name) => html`<div>${key(name)} <b>${count(columns[name][n])}</b></div>`)}`;
  const legend = most > 0 && html`<ul class="legend">${names.map((name) => html`<li>${key(name)}</li>`)}</ul>`;
  const note = "Cards in each column. A band that widens is a queue that grows. Click to see the board then.";
  return html`<${Panel} wide title="Cumulative flow" note=${note} tools=${legend}>
    ${most
      ? html`<${Chart} label="Cumulative flow" ...${period(flow)} height=${280} ticks=${numberTicks(most - base)}
            tickText=${(n) => count(n + base)} points=${points} draw=${draw} readout=${readout}
            open=${({ n }) => go(link.history(flow.project_id, positions[n]))} />
          <${Figures} of="Cumulative flow" headings=${["Time", ...names.map(words)]}
            rows=${() => points.map(({ stamp, n }) => [moment(stamp), ...names.map((name) => count(columns[name][n]))])} />`
      : html`<${Nothing}>The board held no card in this time.<//>`}
  <//>`;
}

export function LeadTime({ flow }) {
  const { median_seconds: median, p90_seconds: slow, cards: finished } = flow.lead_time;
  const points = finished.map((card) => ({ ...card, at: Date.parse(card.done_at), value: card.seconds }));
  const isCut = points.length < flow.throughput.cards;
  const { from, to } = isCut ? { from: points[0].at, to: points.at(-1).at } : period(flow);
  const draw = (x, y, chosen) => html`
    <line class="median" x1=${x(from)} x2=${x(to)} y1=${y(median)} y2=${y(median)} />
    <line class="median slow" x1=${x(from)} x2=${x(to)} y1=${y(slow)} y2=${y(slow)} />
    ${points.map(
      (point) => html`<circle class="mark ${point === chosen ? "chosen" : ""}" cx=${x(point.at)} cy=${y(point.value)} r=${point === chosen ? 6 : 4} />`,
    )}`;
  const readout = (card) => html`<strong>#${card.number} ${card.name}</strong>
    <div>Lead time <b>${span(card.seconds)}</b></div>`;
  const legend = median !== null && html`<ul class="legend">
    <li><span class="stroke" />Median</li><li><span class="stroke slow" />90th percentile</li></ul>`;
  const note = `From creation to done${isCut ? `, for the last ${plural(points.length, "card")}` : ""}.`;
  return html`<${Panel} title="Lead time" note=${note} tools=${legend}>
    ${points.length
      ? html`<${Chart} label="Lead time" from=${from} to=${to} tickText=${roundDuration}
            ticks=${durationTicks(Math.max(slow, ...points.map((point) => point.value)))}
            points=${points} draw=${draw} readout=${readout}
            open=${(card) => go(link.card(flow.project_id, card.number))} />
          <${Figures} of="Lead times" headings=${["Card", "Done", "Lead time"]}
            rows=${() => points.map((card) => [`#${card.number} ${card.name}`, moment(card.done_at), span(card.seconds)])} />`
      : html`<${Nothing}>Each card that an agent finishes becomes a dot here.<//>`}
  <//>`;
}

// Each of `bars` has a `start`, a `name`, a `height` (null if unknown), and `facts` under `headings`.
function Bars({ label, bars, step, headings, ticks, tickText, tickName }) {
  const points = bars.map((bar) => ({ ...bar, at: bar.start + step / 2 }));
  const draw = (x, y, chosen) => {
    const width = Math.max(Math.min((x(step) - x(0)) * 0.75, WIDEST_BAR), 1);
    return points.map((point) => {
      const top = point.height === null ? y(ticks.at(-1)) : Math.min(y(point.height), y(0) - 2);
      const box = { x: x(point.at) - width / 2, y: top, width, height: y(0) - top, rx: Math.min(3, width / 4) };
      const state = point === chosen ? "chosen" : "";
      if (point.height === null)
        return html`<rect class="unknown ${state}" ...${box} />
          ${width > 9 && html`<text x=${x(point.at)} y=${y(0) - 8} text-anchor="middle">?</text>`}`;
      return point.height > 0 && html`<rect class="mark ${state} ${point.isPart ? "part" : ""}" ...${box} />`;
    });
  };
  const xTicks =
    tickName &&
    ((width) => {
      const every = Math.ceil(points.length / Math.max(Math.floor(width / 70), 1));
      const named = points.filter((_, n) => (points.length - 1 - n) % every === 0);
      return named.map(({ at, start }) => ({ at, label: tickName(start) }));
    });
  const readout = ({ name, facts }) => html`<strong>${name}</strong>
    ${facts.map((fact, n) => html`<div>${headings[n + 1]} <b>${fact}</b></div>`)}`;
  return html`<${Chart} from=${bars[0].start} to=${bars.at(-1).start + step}
      ...${{ label, ticks, tickText, xTicks, points, draw, readout }} />
    <${Figures} of=${label} headings=${headings} rows=${() => bars.map(({ name, facts }) => [name, ...facts])} />`;
}

const utcDay = (at) => dayName(at, "UTC");

export function Throughput({ flow }) {
  const { step_seconds: seconds, steps, cards: total } = flow.throughput;
  const step = seconds * 1000;
  const byDay = step >= DAY_MS;
  const bars = steps.map(({ at, cards: height }) => {
    const start = Date.parse(at);
    const name = byDay ? utcDay(start) : `${dayName(start)}, ${clockTime(start, seconds < 60)}`;
    return { start, name, height, facts: [count(height)] };
  });
  const [size, unit] = UNITS.find(([size]) => seconds % size === 0);
  const each = seconds === size ? unit : plural(seconds / size, unit);
  return html`<${Panel} title="Throughput" note="Cards finished every ${each}${byDay ? ", in UTC" : ""}.">
    ${total
      ? html`<${Bars} label="Throughput" bars=${bars} step=${step} headings=${["From", "Finished"]}
          ticks=${numberTicks(Math.max(...bars.map((bar) => bar.height)))} tickText=${count}
          tickName=${byDay ? utcDay : undefined} />`
      : html`<${Nothing}>No card has finished in this time.<//>`}
  <//>`;
}

export function Cost({ flow }) {
  const { days, total } = flow.cost;
  const spent = new Map(days.map((day) => [Date.parse(day.day), day]));
  const { from, to } = period(flow);
  const bars = [];
  for (let start = from - (from % DAY_MS); start <= to; start += DAY_MS) {
    const day = spent.get(start);
    const facts = day ? [costText(day), count(day.runs), count(day.input_tokens + day.output_tokens)] : ["No runs", "0", "0"];
    bars.push({ start, name: utcDay(start), height: day ? day.cost_usd : 0, isPart: day?.unpriced_runs > 0, facts });
  }
  const ticks = numberTicks(Math.max(...bars.map((bar) => bar.height ?? 0)), 0.01);
  const legend = total.cost_usd !== null && total.unpriced_runs > 0 && html`<ul class="legend">
    <li><span class="swatch part" />At least</li><li><span class="swatch unknown" />Unknown</li></ul>`;
  return html`<${Panel} title="Cost by day" note="Of the runs that have ended, in UTC." tools=${legend}>
    ${total.cost_usd !== null
      ? html`<${Bars} label="Cost by day" bars=${bars} step=${DAY_MS} headings=${["Day", "Cost", "Runs", "Tokens"]}
          ticks=${ticks} tickText=${(usd) => `$${usd.toFixed(ticks[1] < 1 ? 2 : 0)}`} tickName=${utcDay} />`
      : total.runs
        ? html`<${Nothing}>The cost is unknown: no run reported one. If the agent reports tokens, give it${" "}
            <code>prices</code> in the project file.<//>`
        : html`<${Nothing}>No run of an agent has ended in this time.<//>`}
  <//>`;
}

export function TimeLost({ flow }) {
  const lost = flow.time_lost;
  const whole = lost.reduce((sum, { seconds }) => sum + seconds, flow.running_seconds);
  const rows = [...lost.map((row) => ({ ...row, colour: "queued" })), { label: "Not lost: in runs", seconds: flow.running_seconds, colour: "working" }];
  const most = Math.max(...rows.map((row) => row.seconds));
  return html`<${Panel} title="Time lost waiting" note="What the finished cards waited for, summed over them.">
    ${whole
      ? html`<table class="shares">
          <tbody>
            ${rows.map(
              ({ label, seconds, colour }) => html`<tr class=${colour}>
                <th scope="row">${sentence(label)}</th>
                <td class="share"><span style=${{ width: `${(100 * seconds) / most}%`, background: `var(--${colour})` }} /></td>
                <td>${span(seconds)}</td>
                <td class="muted">${seconds < whole / 100 ? "<1" : Math.round((100 * seconds) / whole)}%</td>
              </tr>`,
            )}
          </tbody>
        </table>`
      : html`<${Nothing}>Once a card has finished, this shows where its time went.<//>`}
  <//>`;
}
