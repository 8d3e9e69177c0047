import { signOut } from "../api.js";
import { useKeys } from "../keys.js";
import { Icon, IconButton } from "../parts/icon.js";
import { complain } from "../parts/toasts.js";
import { html, useState } from "../preact.js";
import { go, link } from "../router.js";
import { connected } from "../stream.js";
import { Shortcuts } from "./shortcuts.js";

const TABS = [
  ["board", "Board", "kanban"],
  ["history", "History", "rotate-ccw-clock"],
  ["flow", "Flow", "chart-line"],
];
const THEMES = { system: ["monitor", "light"], light: ["sun", "dark"], dark: ["moon", "system"] };

export function TopBar({ visitor, projects, project, page }) {
  const [helping, setHelping] = useState(false);
  const open = (name) => () => project && go(link[name](project.id));
  useKeys({ "?": () => setHelping(true), b: open("board"), h: open("history"), f: open("flow") });
  const current = page === "cards" ? "board" : page;
  return html`<header class="top-bar">
    <a class="brand" href="#/" aria-label="Helix"><img src="/static/logo.svg" alt="" width="24" height="24" /></a>
    ${project
      ? html`<${Switcher} projects=${projects} project=${project} page=${current} />
          <nav class="tabs" aria-label="Views">
            ${TABS.map(
              ([name, label, icon]) => html`<a href=${link[name](project.id)} aria-current=${name === current ? "page" : null}>
                <${Icon} name=${icon} />${label}
              </a>`,
            )}
          </nav>`
      : html`<strong>Helix</strong>`}
    <div class="top-bar-end">
      <${Connection} />
      <span class="wide-only"><${IconButton} icon="keyboard" label="Keyboard shortcuts" onClick=${() => setHelping(true)} /></span>
      <${Theme} />
      <${IconButton} icon="log-out" label=${`Sign out ${visitor.user}`} onClick=${() => signOut().catch(complain)} />
    </div>
    ${helping && html`<${Shortcuts} onClose=${() => setHelping(false)} />`}
  </header>`;
}

function Switcher({ projects, project, page }) {
  const several = new Set(projects.map((each) => each.organization)).size > 1;
  const choose = (event) => go((link[page] ?? link.board)(event.target.value));
  return html`<select class="switcher" aria-label="Project" value=${project.id} onChange=${choose}>
    ${projects.map((each) => html`<option value=${each.id}>${several ? `${each.organization} / ${each.name}` : each.name}</option>`)}
  </select>`;
}

function Connection() {
  const live = connected.use();
  return html`<span class="connection ${live ? "" : "lost"}" role="status">${live ? "Connected" : "Reconnecting…"}</span>`;
}

function Theme() {
  const [theme, setTheme] = useState(document.documentElement.dataset.theme);
  const [icon, next] = THEMES[theme] ?? THEMES.system;
  const change = () => {
    localStorage.setItem("helix.theme", next);
    document.documentElement.dataset.theme = next;
    setTheme(next);
  };
  return html`<${IconButton} icon=${icon} label=${`Theme: ${theme}. Switch to ${next}`} onClick=${change} />`;
}
