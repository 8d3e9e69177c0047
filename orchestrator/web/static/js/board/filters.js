// Search and filters. They live in the address, so a filtered board can be linked to.
import { words } from "../format.js";
import { useKeys } from "../keys.js";
import { useQuery } from "../live.js";
import { Icon } from "../parts/icon.js";
import { Empty } from "../parts/states.js";
import { html, useRef, useState } from "../preact.js";
import { setQuery } from "../router.js";

const NONE = { text: "", priority: "", label: "", agent: "", archived: "" };

export function filtersIn(query) {
  const given = Object.keys(NONE).filter((name) => query[name]);
  return Object.fromEntries(given.map((name) => [name, name === "archived" || query[name]]));
}

export function useChoices(project) {
  const on = (event) => event.project_id === project.id && (!event.card_id || /^(CardCreated|Label)/.test(event.type));
  return useQuery("boards.choices", { project: project.id }, { on, rest: 2000 }).data;
}

export function Filters({ project, query, archive }) {
  const search = useRef();
  const choices = useChoices(project);
  const [unfolded, setUnfolded] = useState(false);
  useKeys({ "/": () => search.current.select() });
  const menu = (name, options = [], show = String) => {
    const all = query[name] && !options.includes(query[name]) ? [query[name], ...options] : options;
    return html`<select aria-label=${words(name)} class=${query[name] ? "set" : ""} value=${query[name] ?? ""}
      onChange=${(event) => setQuery({ [name]: event.target.value })}>
      <option value="">Any ${name}</option>
      ${all.map((option) => html`<option value=${option}>${show(option)}</option>`)}
    </select>`;
  };
  return html`<div class="filters" role="search">
    <label class="search">
      <${Icon} name="search" />
      <input ref=${search} type="search" aria-label="Search cards" placeholder="Search cards" value=${query.text ?? ""}
        onInput=${(event) => setQuery({ text: event.target.value })}
        onKeyDown=${(event) => ["Escape", "Enter"].includes(event.key) && event.target.blur()} />
    </label>
    <button class="button square narrow-only" aria-label="Filters" aria-expanded=${unfolded} onClick=${() => setUnfolded(!unfolded)}>
      <${Icon} name="list-filter" />
    </button>
    <div class="menus ${unfolded ? "unfolded" : ""}">
      ${menu("priority", choices?.priorities, words)} ${menu("label", choices?.labels)} ${menu("agent", choices?.agents)}
      ${archive &&
      html`<button class="button quiet" aria-pressed=${Boolean(query.archived)} onClick=${() => setQuery({ archived: query.archived ? "" : "1" })}>
        <${Icon} name="archive" />Archived
      </button>`}
      ${Object.keys(filtersIn(query)).length > 0 && html`<button class="button quiet" onClick=${() => setQuery(NONE)}><${Icon} name="x" />Clear</button>`}
    </div>
  </div>`;
}

export function NoMatch() {
  return html`<${Empty} icon="search" title="No card matches">
    <button class="button" onClick=${() => setQuery(NONE)}>Clear the search and filters</button>
  <//>`;
}
