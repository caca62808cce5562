// A turn that has not ended: its progress, its draft, and any question for the user.

import { post } from "./api.js";
import { useApp, useEffect, useRef } from "./hooks.js";
import { Markdown } from "./prose.js";
import { useAsk } from "./study.js";
import { html, Problem, Progress } from "./widgets.js";

export const isBusy = (turn) => ["queued", "running", "stopping"].includes(turn.state);

export function LiveTurn({ turn }) {
  const { state } = useApp();
  const ask = useAsk(turn.conversation_id);
  const again = html`<button class="link" onClick=${() => ask(turn.question)}>Ask again</button>`;
  if (turn.state === "failed") return html`<${Problem}>${turn.error} ${again}<//>`;
  if (turn.state === "stopped") return html`<p class="quiet">Stopped. This turn was not saved. ${again}</p>`;
  if (turn.approval) return html`<${Approval} key=${turn.approval.id} turn=${turn} />`;
  const progress =
    turn.state === "stopping" ? { task: "Stopping" }
    : turn.state === "queued" && state.loading.is_running ? state.loading.progress
    : turn.progress;
  if (!turn.draft.trim() || turn.state === "stopping") return html`<div class="busy"><${Progress} progress=${progress} /></div>`;
  return html`
    <div class="draft" aria-busy="true">
      <p class="badge">Draft, not checked yet</p>
      <${Markdown} text=${turn.draft} />
    </div>`;
}

/** The focus goes to the prompt and not to a button, so that a key typed ahead approves nothing. */
function Approval({ turn: { id, approval } }) {
  const { act } = useApp();
  const prompt = useRef();
  useEffect(() => prompt.current.focus(), []);
  const decide = (isAllowed) => () => {
    document.getElementById("question").focus();
    act(() => post(`turns/${id}/approvals/${approval.id}`, { is_allowed: isAllowed }));
  };
  return html`
    <div class="approval" role="alertdialog" aria-labelledby="approval-title" aria-describedby="approval-details" tabindex="-1" ref=${prompt}>
      <h2 id="approval-title">${approval.title}</h2>
      <pre id="approval-details">${approval.details}</pre>
      <div class="buttons">
        <button class="button" onClick=${decide(false)}>Deny</button>
        <button class="button primary" onClick=${decide(true)}>Allow</button>
      </div>
    </div>`;
}

export function WaitingForJobs({ turn }) {
  const { act } = useApp();
  if (turn.error) return html`<${Problem}>${turn.error}<//>`;
  return html`
    <div class="card waiting">
      <${Progress} progress=${turn.progress} />
      <a class="button small" href="#/jobs/${turn.jobs.join(",")}">Watch the curves</a>
      <button class="button small" onClick=${() => act(() => post(`turns/${turn.id}/stop`))}>Cancel the jobs</button>
    </div>`;
}
