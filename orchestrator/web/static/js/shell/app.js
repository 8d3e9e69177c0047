import { proof } from "../api.js";
import { BoardPage } from "../board/page.js";
import { CardPage } from "../card/page.js";
import { FlowPage } from "../flow/page.js";
import { setServiceTime } from "../format.js";
import { HistoryPage } from "../history/page.js";
import { useQuery } from "../live.js";
import { Confirmation } from "../parts/dialog.js";
import { Empty, Failure, Pending } from "../parts/states.js";
import { Toasts } from "../parts/toasts.js";
import { html, useErrorBoundary, useLayoutEffect, useRef } from "../preact.js";
import { link, replace, route } from "../router.js";
import { follow } from "../stream.js";
import { SignedOut, SigningIn } from "./sign-in.js";
import { TopBar } from "./top-bar.js";
import { Welcome } from "./welcome.js";

const LAST_PROJECT = "helix.project";
const PAGES = { board: BoardPage, cards: CardPage, history: HistoryPage, flow: FlowPage };

export function App() {
  const [where, session] = [route.use(), proof.use()];
  if (where.page === "sign-in") return html`<${SigningIn} key=${where.query.token} token=${where.query.token} project=${where.query.project} />`;
  return session ? html`<${Visit} key=${session} where=${where} />` : html`<${SignedOut} />`;
}

/** Nothing is read before the log's position is known, so no event can fall between the two. */
function Visit({ where }) {
  const { data: visitor, error } = useQuery("card_page.visitor", {});
  useLayoutEffect(() => {
    if (visitor) setServiceTime(visitor.now);
    if (visitor || error) return follow(visitor?.position ?? null);
  }, [Boolean(visitor || error)]);
  if (!visitor) return html`<main class="alone"><${Pending} error=${error} /></main>`;
  return html`<${Workspace} visitor=${visitor} where=${where} />`;
}

function Workspace({ visitor, where }) {
  const { data: projects, error } = useQuery("projects.listing", {}, { on: (event) => !event.card_id });
  const named = (name) => projects?.find((each) => each.id === name || each.name === name);
  const project = where.project ? named(where.project) : (named(localStorage.getItem(LAST_PROJECT)) ?? projects?.[0]);
  useLayoutEffect(() => {
    if (!project) return;
    localStorage.setItem(LAST_PROJECT, project.id);
    if (!where.project) replace(link.board(project.id));
  }, [project?.id, where.project]);

  const view = `${project?.id}/${where.page}/${where.card}`;
  const main = useRef();
  // As after a page load: keys scroll the new view, from its top.
  useLayoutEffect(() => {
    main.current.scrollTop = 0;
    if (!document.activeElement.matches(".switcher")) main.current.focus();
  }, [view]);

  const Page = Object.hasOwn(PAGES, where.page) && PAGES[where.page];
  let content;
  if (!projects) content = html`<${Pending} error=${error} />`;
  else if (!projects.length) content = html`<${Welcome} />`;
  else if (!project || !Page) content = html`<${Lost} />`;
  else content = html`<${Page} project=${project} ...${{ query: where.query, card: where.card, tab: where.tab }} />`;
  return html`
    <${TopBar} visitor=${visitor} projects=${projects ?? []} project=${project} page=${where.page} />
    <main ref=${main} tabindex="-1"><${Boundary} key=${view}>${content}<//></main>
    <${Confirmation} />
    <${Toasts} />
  `;
}

function Boundary({ children }) {
  const [error] = useErrorBoundary((thrown) => console.error(thrown));
  if (!error) return children;
  const message = `this page could not be drawn: ${error.message}`;
  return html`<div class="page"><${Failure} error=${{ message, hint: "reload it, in case Helix was upgraded" }} /></div>`;
}

function Lost() {
  return html`<${Empty} icon="search" title="There is no such page">
    <p>The link is wrong, or its project is not yours to see.</p>
    <a class="button" href="#/">Go to the board</a>
  <//>`;
}
