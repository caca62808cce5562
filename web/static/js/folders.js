// Choosing a folder of notes, and watching it being indexed.

import { get, post } from "./api.js";
import { useApp, useLoaded, useState } from "./hooks.js";
import { Dialog, html, Icon, IconButton, Problem, Progress, submitting } from "./widgets.js";

export function Indexing() {
  const { state: { indexing }, act } = useApp();
  if (indexing.error) return html`<${Problem}>${indexing.error}<//>`;
  return indexing.is_running && html`
    <section class="card waiting" aria-label="Indexing">
      <${Progress} progress=${indexing.progress} />
      <button class="button small" onClick=${() => act(() => post("notes/stop"))}>Stop indexing</button>
    </section>`;
}

export function AddNotes() {
  const [isOpen, setIsOpen] = useState(false);
  return html`
    <button class="button primary" onClick=${() => setIsOpen(true)}><${Icon} name="folder-plus" />Add notes</button>
    ${isOpen && html`<${Chooser} onClose=${() => setIsOpen(false)} />`}`;
}

function Chooser({ onClose }) {
  const { act } = useApp();
  const [shown, setShown] = useState("~");
  const [typed, setTyped] = useState(null);
  const [refusal, setRefusal] = useState(null);
  const { value: listing, error } = useLoaded(() => get("folder", { path: shown }), [shown]);
  const path = typed ?? listing?.path ?? "";
  const inside = (name) => `${listing.path.replace(/\/$/, "")}/${name}`;

  function enter(folder) {
    setShown(folder);
    setTyped(null);
    setRefusal(null);
    document.getElementById("listing").focus();
  }

  function onInput({ target: { value } }) {
    setTyped(value);
    setRefusal(null);
    if (value.endsWith("/")) setShown(value);
  }

  const add = () => post("notes/add", { path }).then(() => act(onClose), setRefusal);

  return html`
    <${Dialog} title="Add notes" onClose=${onClose}>
      <form onSubmit=${submitting(add)}>
        <p class="quiet">Open a folder below, or paste the path of a folder or a file. Your files are only read.</p>
        <div class="path">
          <input aria-label="Path" autofocus autocomplete="off" spellcheck=${false} value=${path} onInput=${onInput} onFocus=${({ target }) => target.select()} />
          <${IconButton} icon="arrow-up" label="Go up one folder" disabled=${!listing?.parent} onClick=${() => enter(listing.parent)} />
        </div>
        <div class="listing" id="listing" tabindex="0" role="group" aria-label="In this folder">
          ${listing?.folders.map((name) => html`
            <button type="button" key=${inside(name)} onClick=${() => enter(inside(name))}><${Icon} name="folder" />${name}</button>`)}
          ${listing?.files.map((name) => html`
            <button type="button" class="quiet" aria-pressed=${path === inside(name)} onClick=${() => setTyped(path === inside(name) ? null : inside(name))}>
              <${Icon} name="file-text" />${name}
            </button>`)}
          ${listing?.is_cut && html`<p class="quiet">There are more. Type the name that you want.</p>`}
          ${listing && !listing.folders.length && !listing.files.length && html`<p class="quiet">There are no folders or notes here.</p>`}
        </div>
        ${(refusal ?? error) && html`<${Problem}>${(refusal ?? error).message}<//>`}
        <div class="buttons">
          <button type="button" class="button" onClick=${onClose}>Cancel</button>
          <button class="button primary">Add ${listing?.files.some((name) => inside(name) === path) ? "this file" : "this folder"}</button>
        </div>
      </form>
    <//>`;
}
