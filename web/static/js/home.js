// The first screen: from no model and no notes to a first question.

import { post } from "./api.js";
import { Composer } from "./composer.js";
import { AddNotes, Indexing } from "./folders.js";
import { counted, fileName, shortName } from "./format.js";
import { TopBar } from "./frame.js";
import { useApp } from "./hooks.js";
import { OVERVIEW, StudyButtons, useAsk } from "./study.js";
import { html, Icon, Problem, Progress } from "./widgets.js";

const SAMPLE_QUESTIONS = ["Why are attention scores scaled?", "What does the KV cache save?"];

export function Home() {
  const { notes, state } = useApp();
  const ask = useAsk();
  const paths = [...new Set(notes.folders.flatMap((folder) => folder.notes))];
  const isSample = notes.folders.some((folder) => folder.is_sample);
  return html`
    <${TopBar} title="" isHeading=${false} />
    <div class="scroller">
      <div class="home">
        <h1>What do you want to understand?</h1>
        <p class="lead">Answers come from your notes, are checked against them, and <mark>show you the passage</mark>.</p>
        <${Composer} placeholder="Ask about ${isSample ? "the sample notes" : "your notes"}" />
        <div class="suggestions">
          ${[...(isSample ? SAMPLE_QUESTIONS : []), OVERVIEW].map((question) => html`
            <button class="chip" onClick=${() => ask(question)}>${question}</button>`)}
        </div>
        <${Loading} />
        ${state.warnings.map((warning) => html`<${Problem}>${warning}<//>`)}
        ${(!isSample || state.is_adding || state.indexing.error) && html`<${Indexing} />`}
        ${isSample && !state.is_adding && html`
          <section class="card invitation">
            <div>
              <h2>Bring your own notes</h2>
              <p>Choose a folder of PDFs, slides, Markdown, Word files, tables or transcripts. It is read where it is, and stays in sync.</p>
            </div>
            <${AddNotes} />
          </section>`}
        ${paths.length > 0 && html`
          <div class="section-head">
            <h2 class="eyebrow">${isSample ? "Or try the sample notes" : "Recent notes"}</h2>
            <a href="#/notes">All ${counted(paths.length, "note")}</a>
          </div>
          <ul class="note-cards">${notes.recent.map((path) => html`<${NoteCard} path=${path} />`)}</ul>`}
      </div>
    </div>`;
}

function Loading() {
  const { state: { loading, indexing }, act } = useApp();
  if (loading.error && loading.error !== indexing.error) {
    return html`<${Problem}>${loading.error} <button class="link" onClick=${() => act(() => post("model/load"))}>Try again</button><//>`;
  }
  const { task, done, total } = loading.progress;
  if (!loading.is_running || !task.startsWith("Downloading")) return null;
  const size = (bytes) => (total >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : `${Math.round(bytes / 1e6)} MB`);
  return html`
    <section class="card">
      <${Progress} progress=${loading.progress} />
      <p class="quiet">${total > 0 && `${size(done)} of ${size(total)}. `}This happens once. Add your notes meanwhile, or ask now and the answer will follow.</p>
    </section>`;
}

function NoteCard({ path }) {
  const { notes, openSource } = useApp();
  return html`
    <li class="card">
      <button class="name" title=${path} onClick=${({ currentTarget }) => openSource({ path, start_line: 1 }, currentTarget)}>
        <${Icon} name="file-text" /><span>${fileName(path)}</span>
      </button>
      <${StudyButtons} name=${shortName(path, notes)} />
    </li>`;
}
