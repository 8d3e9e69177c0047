import { proof, signIn } from "../api.js";
import { Command } from "../parts/command.js";
import { Failure, Loading } from "../parts/states.js";
import { Toasts } from "../parts/toasts.js";
import { html, useLayoutEffect, useState } from "../preact.js";
import { link, replace } from "../router.js";

export function SigningIn({ token = "", project }) {
  const [error, setError] = useState(null);
  useLayoutEffect(() => {
    signIn(token).then(() => replace(project ? link.board(project) : "#/"), setError);
  }, []);
  return error ? html`<${SignedOut} error=${error} />` : html`<main class="alone"><${Loading} /></main>`;
}

export function SignedOut({ error }) {
  return html`<main class="alone">
    <div class="panel sign-in">
      <img src="/static/logo.svg" alt="" width="44" height="44" />
      <h1>Sign in to Helix</h1>
      ${error && html`<${Failure} error=${error} />`}
      <p class="muted">There is no password. Run this where the service runs, and open the link that it prints.</p>
      <${Command} text="helix web" />
      ${error && proof.get() && html`<a href="#/">Go on as you were signed in before</a>`}
    </div>
    <${Toasts} />
  </main>`;
}
