import { dropStrayClick } from "./clicks.js";
import { html, render } from "./preact.js";
import { App } from "./shell/app.js";

addEventListener("click", dropStrayClick, { capture: true });
render(html`<${App} />`, document.getElementById("app"));
