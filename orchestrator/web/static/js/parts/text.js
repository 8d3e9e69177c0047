// Text from people and agents. It only ever becomes text nodes.
import { age, moment, now } from "../format.js";
import { h, html } from "../preact.js";
import { Icon } from "./icon.js";

/** A message of the service's, with its `commands` set as code. */
export function Prose({ text }) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));
}

/** `tree` is from `operations/markup.py`. */
export function Markdown({ tree }) {
  return html`<div class="markdown">${tree.map(element)}</div>`;
}

const TASK_ICONS = { pending: "square", in_progress: "clock", completed: "square-check" };

function element(node) {
  if (typeof node === "string") return node;
  const [tag, { href, start, task }, ...rest] = node;
  const children = rest.map(element);
  if (task) return html`<${Task} status=${task}>${children}<//>`;
  if (tag === "a") return h(tag, { href, target: "_blank", rel: "noopener noreferrer" }, children);
  if (tag === "pre" || tag === "table") return h(tag, { tabindex: 0 }, children);
  // The page has its own first two levels of heading.
  if (/^h\d$/.test(tag)) return h(`h${Math.min(Number(tag[1]) + 2, 6)}`, null, children);
  return h(tag, { start }, children);
}

export function Task({ status, children }) {
  return html`<li class="task ${status}">
    <span role="img" aria-label=${status.replace("_", " ")}><${Icon} name=${TASK_ICONS[status]} /></span>
    <div>${children}</div>
  </li>`;
}

/** It ticks by itself, unless `at` holds it at a moment in the past. */
export function Age({ since, at }) {
  const present = now.use();
  return html`<time datetime=${since} title=${moment(since)}>${age(since, at ? Date.parse(at) : present)}</time>`;
}
