import { Command } from "../parts/command.js";
import { Empty } from "../parts/states.js";
import { html } from "../preact.js";

export function Welcome() {
  return html`<h1 class="unseen">Welcome to Helix</h1>
    <${Empty} icon="kanban" title="No projects yet">
      <p>Run this in your repository. Its board then appears here by itself.</p>
      <${Command} text="helix init && helix apply -f project.yaml" />
      <p>Or begin with a sample app that has a backlog:</p>
      <${Command} text="helix project fork modern-todo-app" />
    <//>`;
}
