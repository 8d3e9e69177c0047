// What a run wrote. Only a window of its pages is held, however long it is.
import { call } from "../api.js";
import { moment, size, words } from "../format.js";
import { useQuery } from "../live.js";
import { Icon, IconButton } from "../parts/icon.js";
import { Empty, Failure, Pending } from "../parts/states.js";
import { Prose } from "../parts/text.js";
import { html, useLayoutEffect, useMemo, useRef, useState } from "../preact.js";
import { pause } from "../stream.js";

const FOLLOW_MS = 500;
const HELD_BYTES = 512 * 1024;
const NEAR_THE_END = 48;

export function Transcript({ card }) {
  const { data, error } = useQuery("transcripts.runs", { card: card.id }, { on: (event) => event.card_id === card.id });
  const [chosen, choose] = useState(null);
  if (!data) return html`<${Pending} error=${error} />`;
  const { runs } = data;
  const run = runs.find((each) => each.id === chosen) ?? runs.findLast((each) => each.stage !== "land" || each.outcome !== "succeeded") ?? runs.at(-1);
  if (!run) return html`<${Empty} icon="terminal" title="No run yet"><p>Once the card is started, you can watch its agent work here.</p><//>`;
  const name = (each) => `${words(each.stage)}, attempt ${each.attempt} · ${each.outcome?.replaceAll("_", " ") ?? "running"} · ${moment(each.started_at)}`;
  const menu = html`<select aria-label="Run" value=${run.id} onChange=${(event) => choose(event.target.value)}>
    ${runs.map((each) => html`<option key=${each.id} value=${each.id}>${name(each)}</option>`)}
  </select>`;
  return html`<${Run} key=${run.id} card=${card} run=${run} menu=${menu} />`;
}

function Run({ card, run, menu }) {
  const [pages, setPages] = useState([]);
  const [error, setError] = useState(null);
  const [following, setFollowing] = useState(true);
  const [box, stuck, anchor] = [useRef(), useRef(true), useRef(null)];
  const read = (place) => call("transcripts.page", { card: card.id, run: run.id, ...place });
  const drawn = useMemo(() => joined(pages).map((block) => html`<${Block} key=${block.offset} block=${block} />`), [pages]);
  const [first, last] = [pages[0], pages.at(-1)];

  useLayoutEffect(() => {
    if (!following) return;
    const control = new AbortController();
    followRun(read, control.signal, stuck, setPages, setError);
    return () => control.abort();
  }, [following]);
  useLayoutEffect(() => {
    const { element, top } = anchor.current ?? {};
    anchor.current = null;
    if (element?.isConnected) box.current.scrollTop += element.getBoundingClientRect().top - top;
    else if (following && stuck.current) box.current.scrollTop = box.current.scrollHeight;
    else if (top === null) box.current.scrollTop = 0;
  }, [pages]);

  const browse = (place, combine, element) => async () => {
    setFollowing(false);
    try {
      const page = await read(place);
      const held = element?.();
      anchor.current = { element: held, top: held ? held.getBoundingClientRect().top : null };
      setPages(combine(page));
    } catch (refusal) {
      setError(refusal);
    }
  };
  const blocks = () => [...box.current.querySelectorAll(".block")];
  const earlier = browse({ before: first?.start }, (page) => within([page, ...pages], "pop"), () => blocks()[0]);
  const later = browse({ after: last?.end }, (page) => within([...pages, page], "shift"), () => blocks().at(-1));
  const start = browse({ after: 0 }, (page) => [page]);
  const end = () => {
    stuck.current = true;
    box.current.scrollTop = box.current.scrollHeight;
    setFollowing(true);
  };
  const scrolled = ({ target }) => (stuck.current = target.scrollHeight - target.scrollTop - target.clientHeight < NEAR_THE_END);

  return html`<section class="panel transcript" aria-label="Transcript">
    <div class="transcript-head">
      ${menu}
      <span class="hint">${last?.size > 0 && size(last.size)}</span>
      <${IconButton} icon="arrow-up-to-line" label="Go to the beginning" onClick=${start} />
      <${IconButton} icon="arrow-down-to-line" label=${run.outcome ? "Go to the end" : "Follow the end"} onClick=${end} />
    </div>
    ${error && html`<${Failure} error=${error} />`}
    <div class="transcript-body" ref=${box} tabindex="0" role="region" aria-label="What the run wrote" onScroll=${scrolled}>
      ${first?.start > 0 && html`<button class="button quiet more" onClick=${earlier}>Show earlier</button>`}
      ${drawn}
      ${last?.size === 0 && html`<p class="muted">${run.outcome ? "This run wrote nothing." : "The agent has written nothing yet."}</p>`}
      ${!following && last && (last.end < last.size || !last.ended) && html`<button class="button quiet more" onClick=${later}>Show later</button>`}
      ${following && !run.outcome && html`<p class="tile-line activity"><span class="pulse working"></span><span>Running</span></p>`}
    </div>
  </section>`;
}

async function followRun(read, signal, stuck, setPages, setError) {
  for (let last = null; !signal.aborted; await pause(FOLLOW_MS, signal)) {
    // A reader who has scrolled up keeps their place.
    if (last && (!stuck.current || document.hidden)) continue;
    try {
      const behind = !last || last.size - last.end > HELD_BYTES / 8;
      const page = await read(behind ? {} : { after: last.end });
      if (signal.aborted) return;
      if (behind) setPages([page]);
      else if (page.end > last.end) setPages((pages) => within([...pages, page], "shift"));
      setError(null);
      last = page;
      if (page.ended && page.end >= page.size) return;
    } catch (refusal) {
      setError(refusal);
    }
  }
}

function within(pages, drop) {
  while (pages.length > 2 && pages.at(-1).end - pages[0].start > HELD_BYTES) pages[drop]();
  return pages;
}

/** A tool's output may go on in the next page. */
function joined(pages) {
  const blocks = [];
  for (const block of pages.flatMap((page) => page.blocks)) {
    const last = blocks.at(-1);
    if (block.kind === "output" && last?.kind === "tool") {
      blocks[blocks.length - 1] = { ...last, output: [last.output, block.text].filter(Boolean).join("\n") };
    } else blocks.push(block);
  }
  return blocks;
}

function Block({ block: { kind, text, output } }) {
  if (kind === "output") return html`<pre class="block">${text}</pre>`;
  if (kind !== "tool") return html`<p class="block ${kind === "notice" ? "remark" : ""}"><${Prose} text=${text} /></p>`;
  return html`<details class="block tool">
    <summary><${Icon} name="chevron-right" /><code>${text}</code></summary>
    <pre>${output || "No output"}</pre>
  </details>`;
}
