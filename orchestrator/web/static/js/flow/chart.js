// The frame of every chart: axes, a readout that follows the pointer or the arrow keys, and a table.

import { Icon } from "../parts/icon.js";
import { html, useEffect, useRef, useState } from "../preact.js";
import { timeTicks } from "./scales.js";

const MARGIN = { top: 10, right: 12, bottom: 26 };
const CHARACTER_WIDTH = 7;

function useWidth() {
  const box = useRef();
  const [width, setWidth] = useState(0);
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry.contentRect.width)));
    observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  return [box, width];
}

// Each of `points` has an `at`, and perhaps a `value`. `draw(x, y, chosen)` gives the marks.
export function Chart({ label, from, to, ticks, tickText, xTicks, points, draw, readout, open, height = 220 }) {
  const [box, width] = useWidth();
  const [index, choose] = useState(null);
  const left = 12 + CHARACTER_WIDTH * Math.max(...ticks.map((tick) => tickText(tick).length));
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const x = (at) => left + ((at - from) / Math.max(to - from, 1)) * (right - left);
  const y = (value) => bottom - (value / ticks.at(-1)) * (bottom - MARGIN.top);
  const chosen = points[index];

  function point(event) {
    const corner = box.current.getBoundingClientRect();
    const [px, py] = [event.clientX - corner.left, event.clientY - corner.top];
    const distances = points.map(({ at, value }) => Math.hypot(x(at) - px, value == null ? 0 : y(value) - py));
    choose(distances.indexOf(Math.min(...distances)));
  }

  function press(event) {
    const last = points.length - 1;
    const next = { ArrowLeft: (index ?? last + 1) - 1, ArrowRight: (index ?? -1) + 1, Home: 0, End: last };
    if (event.key in next) choose(Math.min(Math.max(next[event.key], 0), last));
    else if (event.key === "Enter" && chosen && open) open(chosen);
    else if (event.key === "Escape" && chosen) choose(null);
    else return;
    event.preventDefault();
  }

  const anchor = (at) => (x(at) > width - 28 ? "end" : "middle");
  const side = chosen && (x(chosen.at) > width / 2 ? { right: `${width - x(chosen.at) + 12}px` } : { left: `${x(chosen.at) + 12}px` });
  return html`<div
    class="chart ${open ? "opens" : ""}"
    style=${{ height: `${height}px` }}
    ref=${box}
    tabindex="0"
    role="group"
    aria-label="${label}. The arrow keys read its values."
    onPointerMove=${point}
    onPointerDown=${point}
    onPointerLeave=${(event) => event.pointerType === "mouse" && choose(null)}
    onPointerUp=${(event) => event.pointerType === "mouse" && !event.button && chosen && open?.(chosen)}
    onKeyDown=${press}
    onBlur=${() => choose(null)}
  >
    ${width > 0 &&
    html`<svg width=${width} height=${height} aria-hidden="true">
      ${ticks.map(
        (tick) => html`<line class="rule" x1=${left} x2=${right} y1=${y(tick)} y2=${y(tick)} />
          <text x=${left - 8} y=${y(tick) + 4} text-anchor="end">${tickText(tick)}</text>`,
      )}
      ${(xTicks?.(right - left) ?? timeTicks(from, to, right - left)).map(
        ({ at, label }) => html`<text x=${x(at)} y=${height - 6} text-anchor=${anchor(at)}>${label}</text>`,
      )}
      ${draw(x, y, chosen)}
    </svg>`}
    <div aria-live="polite">${chosen && html`<div class="readout" style=${side}>${readout(chosen)}</div>`}</div>
  </div>`;
}

// Its rows are made only once it is opened.
export function Figures({ of, headings, rows }) {
  const [isOpen, setOpen] = useState(false);
  return html`<details class="figures" onToggle=${(event) => setOpen(event.target.open)}>
    <summary><${Icon} name="chevron-right" />Show as a table</summary>
    ${isOpen &&
    html`<div class="scrolls" tabindex="0" role="group" aria-label=${of}>
      <table class="table">
        <thead>
          <tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr>
        </thead>
        <tbody>
          ${rows().map(
            ([first, ...cells]) =>
              html`<tr><th scope="row">${first}</th>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`,
          )}
        </tbody>
      </table>
    </div>`}
  </details>`;
}

export const Panel = ({ title, note, wide, tools, children }) =>
  html`<section class="panel ${wide ? "wide" : ""}" aria-label=${title}>
    <header>
      <div>
        <h2>${title}</h2>
        <p class="muted">${note}</p>
      </div>
      ${tools}
    </header>
    ${children}
  </section>`;

export const Nothing = ({ children }) => html`<p class="nothing muted">${children}</p>`;

export const Swatch = ({ colour }) => html`<span class="swatch" style=${{ background: `var(--${colour})` }} />`;
