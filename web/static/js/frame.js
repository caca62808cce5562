// What stands around every view: the sidebar and the top bar.

import { get } from "./api.js";
import { fileName, period } from "./format.js";
import { useApp, useLoaded, useState, useTitle } from "./hooks.js";
import { html, Icon, IconButton, Progress, SearchBox } from "./widgets.js";

const PAGE_SIZE = 50;

export function TopBar({ title, isHeading = true, children }) {
  const { toggleMenu, isMenuOpen } = useApp();
  useTitle(isHeading ? title.slice(0, 60) : "");
  return html`
    <header class="top-bar">
      <${IconButton} id="menu-button" class="icon-button menu" icon="menu" label="Menu" aria-expanded=${isMenuOpen} onClick=${toggleMenu} />
      ${isHeading && html`<h1 dir="auto">${title}</h1>`}
      ${children}
    </header>`;
}

export function Sidebar({ route: [view, id] }) {
  const { notes, isMenuOpen, toggleMenu } = useApp();
  const onClick = ({ target }) => isMenuOpen && target.closest("a[aria-current]") && toggleMenu(); // It leads nowhere new.
  const count = notes.folders.reduce((sum, folder) => sum + folder.notes.length, 0);
  const link = (to, icon, label, extra) => html`
    <a href="#/${to}" aria-current=${(view === "evals" ? "jobs" : view) === to ? "page" : null}><${Icon} name=${icon} />${label}<span>${extra}</span></a>`;
  return html`
    <nav class="sidebar" aria-label="Surefoot" onClick=${onClick}>
      <div class="brand"><img src="/static/icon.svg" alt="" />Surefoot<${ThemeButton} /></div>
      <div class="places-nav">
        ${link("", "square-pen", "New conversation")}
        ${link("notes", "book-open", "Notes", count ? count.toLocaleString("en") : "")}
        ${link("jobs", "chart-line", "Experiments")}
      </div>
      <${Conversations} openId=${id} />
      <${Status} />
    </nav>`;
}

function Conversations({ openId }) {
  const { state, version } = useApp();
  const [query, setQuery] = useState("");
  const [limit, setLimit] = useState(PAGE_SIZE);
  const { value } = useLoaded(() => get("conversations", { query, limit }), [query, limit, version]);
  const saved = value?.conversations ?? [];
  const unsaved = state.turns.filter((turn) => !query && !turn.position && !saved.some(({ id }) => id === turn.conversation_id));
  const all = [...unsaved.map((turn) => ({ id: turn.conversation_id, title: turn.question, updated: Date.now() })), ...saved];
  const activity = (id) => {
    const turn = state.turns.findLast((each) => each.conversation_id === id && !["stopped", "failed"].includes(each.state));
    const label = turn?.approval ? "Needs your approval" : "Working";
    return turn && html`<span class="dot ${turn.approval ? "warn" : ""}" role="img" aria-label=${label} title=${label} />`;
  };
  return html`
    <${SearchBox} label="Search conversations" value=${query} onInput=${({ target }) => setQuery(target.value)} />
    <div class="conversations">
      ${all.map(({ id, title, updated, match }, index) => html`
        ${(!index || period(updated) !== period(all[index - 1].updated)) && html`<p class="eyebrow">${period(updated)}</p>`}
        <a key=${id} href="#/chat/${id}" aria-current=${id === openId ? "page" : null}>
          <span>${title}</span>${activity(id)}${match && html`<small>${match}</small>`}
        </a>`)}
      ${value?.has_more && html`<button class="link" onClick=${() => setLimit(limit * 4)}>Show more</button>`}
      ${value && !all.length && html`<p class="quiet">${query ? "No conversation has those words." : "Your conversations will be kept here."}</p>`}
    </div>`;
}

function Status() {
  const { model, is_remote: isRemote, loading, indexing } = useApp().state;
  return html`
    <div class="status">
      ${indexing.is_running && html`<${Progress} progress=${indexing.progress} />`}
      ${loading.is_running ? html`<${Progress} progress=${loading.progress} />` : html`
        <div class="model">
          <${Icon} name=${loading.error || isRemote ? "triangle-exclamation-point" : "lock"} />
          <div>
            <b>${loading.error ? "Not ready to answer" : isRemote ? "Passages go to a model server" : "Private, on this computer"}</b>
            <span title=${model}>${fileName(model)}</span>
          </div>
        </div>`}
    </div>`;
}

const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

function ThemeButton() {
  const [chosen, setChosen] = useState(localStorage.getItem("theme"));
  const other = (chosen ?? systemTheme()) === "dark" ? "light" : "dark";
  document.documentElement.style.colorScheme = chosen ?? "";
  function change() {
    other === systemTheme() ? localStorage.removeItem("theme") : localStorage.setItem("theme", other);
    setChosen(localStorage.getItem("theme"));
  }
  return html`<${IconButton} icon=${other === "dark" ? "moon" : "sun"} label="Use the ${other} theme" onClick=${change} />`;
}
