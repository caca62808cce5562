// The notes in use: their folders and files, what was skipped, and search.

import { get, post } from "./api.js";
import { useForget } from "./erasure.js";
import { AddNotes, Indexing } from "./folders.js";
import { counted, fileName, shortName } from "./format.js";
import { TopBar } from "./frame.js";
import { useApp, useLoaded, useMemo, useState } from "./hooks.js";
import { Places } from "./places.js";
import { StudyButtons } from "./study.js";
import { html, Icon, IconButton, Problem, SearchBox, submitting } from "./widgets.js";

const FIRST_ROWS = 30;

export function Notes() {
  const { notes, state, act } = useApp();
  const [typed, setTyped] = useState("");
  const [query, setQuery] = useState("");
  function onInput({ target }) {
    setTyped(target.value);
    if (!target.value) setQuery("");
  }
  return html`
    <${TopBar} title="Notes">
      <${IconButton} icon="refresh-cw" label="Look for changes now" disabled=${state.indexing.is_running} onClick=${() => act(() => post("notes/refresh"))} />
      <${AddNotes} />
    <//>
    <div class="scroller">
      <div class="page">
        <form role="search" onSubmit=${submitting(() => setQuery(typed.trim()))}>
          <${SearchBox} label="Search your notes" value=${typed} onInput=${onInput} />
        </form>
        <${Indexing} />
        ${query && html`<${Results} key=${query} query=${query} />`}
        ${notes.folders.map((folder) => html`<${Folder} key=${folder.path} folder=${folder} filter=${typed.trim().toLowerCase()} />`)}
        <${LeftOut} title="Skipped files" files=${notes.skipped} />
        <${LeftOut} title="Read only in part" files=${notes.unread} />
      </div>
    </div>`;
}

function Results({ query }) {
  const { value, error } = useLoaded(() => get("notes/search", { query }), []);
  if (error) return html`<${Problem}>${error.message}<//>`;
  return html`
    <section class="results" aria-live="polite">
      <h2 class="eyebrow">${value ? "Best passages" : "Searching…"}</h2>
      ${value && html`<${Places} label="Best passages" places=${value} />`}
    </section>`;
}

function Rows({ items, row }) {
  const [count, setCount] = useState(FIRST_ROWS);
  return html`
    <ul class="rows">${items.slice(0, count).map(row)}</ul>
    ${items.length > count && html`
      <button class="link more" onClick=${() => setCount(count * 10)}>Show more of ${items.length.toLocaleString("en")}</button>`}`;
}

function Folder({ folder: { path, notes, is_sample: isSample, is_missing: isMissing }, filter }) {
  const { act } = useApp();
  const forget = useForget(), name = isSample ? "Sample notes" : fileName(path);
  const within = (note) => note.slice(path.length + 1) || fileName(note);
  const remark = "Your own files are not touched.";
  const named = notes.filter((note) => within(note).toLowerCase().includes(filter));
  return html`
    <section class="card list">
      <header>
        <${Icon} name="folder" />
        <div class="titles">
          <h2>${name}</h2>
          <p>${isMissing ? "Missing" : counted(notes.length, "note")} · ${isSample ? "in use until you add your own" : path}</p>
        </div>
        ${!isSample && html`
          <button class="button small" aria-label="Remove ${name}" title="Stop using these notes" onClick=${() => act(() => post("notes/remove", { path }))}>Remove</button>
          <button class="button small" aria-label="Forget ${name}" title="Also erase their index and all that quotes them"
            onClick=${() => forget({ title: `Forget ${name}?`, verb: "Forget", path: "notes/forget", fields: { path }, remark })}>Forget…</button>`}
      </header>
      <${Rows} items=${named} row=${(note) => html`<${NoteRow} key=${note} path=${note} shown=${within(note)} />`} />
    </section>`;
}

function NoteRow({ path, shown }) {
  const { notes, openSource } = useApp();
  const name = useMemo(() => shortName(path, notes), [path, notes]);
  return html`
    <li>
      <button class="name" onClick=${({ currentTarget }) => openSource({ path, start_line: 1 }, currentTarget)}>
        <${Icon} name=${/\.(csv|tsv|xls[xm])$/i.test(path) ? "table" : "file-text"} /><span>${shown}</span>
      </button>
      <${StudyButtons} name=${name} />
    </li>`;
}

function LeftOut({ title, files }) {
  const { folders } = useApp().notes;
  const within = (path) => path.slice((folders.find((folder) => path.startsWith(`${folder.path}/`))?.path.length ?? -1) + 1);
  return files.length > 0 && html`
    <section class="card list">
      <header><${Icon} name="triangle-exclamation-point" /><div class="titles"><h2>${title}</h2><p>${files.length.toLocaleString("en")} in all</p></div></header>
      <${Rows} items=${files} row=${({ path, reason }) => html`<li class="cause"><b title=${path}>${within(path)}</b><span>${reason}</span></li>`} />
    </section>`;
}
