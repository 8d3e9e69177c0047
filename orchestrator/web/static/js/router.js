// Routes are in the fragment: #/p/PROJECT[/cards/NUMBER[/TAB] | /history | /flow]?QUERY
import { shared } from "./state.js";

function parse() {
  const [path, ...search] = location.hash.replace(/^#\/?/, "").split("?");
  const [first, project, page = "board", card, tab] = path.split("/").filter(Boolean).map(decoded);
  const query = Object.fromEntries(new URLSearchParams(search.join("?")));
  return first === "p" ? { path, project, page, card, tab, query } : { path, page: first ?? "board", query };
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export const route = shared(parse());
addEventListener("hashchange", () => route.set(parse()));

export const link = {
  board: (project) => `#/p/${project}`,
  card: (project, card, tab) => `#/p/${project}/cards/${card}${tab ? `/${tab}` : ""}`,
  history: (project, position) => `#/p/${project}/history${position ? `?at=${position}` : ""}`,
  flow: (project) => `#/p/${project}/flow`,
};

export function go(hash) {
  location.hash = hash;
}

/** Leaves no entry in the browser's history. */
export function replace(hash) {
  location.replace(hash);
  route.set(parse());
}

export function setQuery(changes) {
  const { path, query } = route.get();
  const search = String(new URLSearchParams(Object.entries({ ...query, ...changes }).filter(([, value]) => value)));
  replace(`#/${path}${search && `?${search}`}`);
}
