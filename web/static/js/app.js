// The page's root. The server holds all state, and each tab keeps asking for it.

import { render } from "../vendor/preact.js";
import { get } from "./api.js";
import { Chat } from "./chat.js";
import { Sidebar } from "./frame.js";
import { Home } from "./home.js";
import { Shared, useEffect, useEvent, useLoaded, useRef, useState } from "./hooks.js";
import { EvalReport, Experiment, Jobs } from "./jobs.js";
import { isBusy } from "./live_turn.js";
import { Notes } from "./notes.js";
import { Source } from "./source.js";
import { Dialog, html, IconButton, Problem } from "./widgets.js";

const NO_NOTES = { folders: [], recent: [], skipped: [], unread: [] };

/** A hidden tab holds no request open, since a browser allows six to one server. */
async function nextState(last, signal) {
  const state = await get("state", { seen: last && !document.hidden ? last.digest : "" }, signal);
  return state.digest === last?.digest ? last : state;
}

function pause(state) {
  if (!state || document.hidden) return 2000;
  if (state.turns.some(isBusy)) return 10; // The server sets the pace.
  return state.loading.is_running || state.indexing.is_running ? 400 : 1000;
}

function View({ route: [view, id] }) {
  if (view === "chat" && id) return html`<${Chat} key=${id} id=${id} />`;
  if (view === "notes") return html`<${Notes} />`;
  if (view === "jobs") return id ? html`<${Experiment} key=${id} ids=${id} />` : html`<${Jobs} />`;
  if (view === "evals" && id) return html`<${EvalReport} name=${id} />`;
  return html`<${Home} />`;
}

function useSource() {
  const [source, setSource] = useState(null);
  const opener = useRef();
  useEffect(() => {
    if (!source) opener.current?.focus({ preventScroll: true });
  }, [source]);
  function open(place, button) {
    opener.current = button;
    setSource(place && { ...place, quote: place.quote ?? place.text, key: performance.now() });
    requestAnimationFrame(() => button?.scrollIntoView({ block: "nearest" })); // The column has narrowed.
  }
  return [source, open, () => setSource(null)];
}

function App() {
  const [hash, setHash] = useState(location.hash);
  const [changes, setChanges] = useState(0);
  const [failure, setFailure] = useState(null);
  const [question, setQuestion] = useState(null);
  const [isMenuOpen, setIsMenuOpen] = useState(false);
  const [source, openSource, closeSource] = useSource();
  const { value: state, error: outage } = useLoaded(nextState, [changes], pause);
  const version = `${state?.revision}.${changes}`;
  const { value: notes = NO_NOTES } = useLoaded(() => get("notes"), [version]);
  const route = hash.slice(2).split("/").map((part) => part.replace(/[^\w%,.-]|^\.+$/g, ""));
  const refetch = () => setChanges((count) => count + 1);

  useEvent(window, "hashchange", () => {
    setHash(location.hash);
    setFailure(null);
    setIsMenuOpen(false);
    openSource(null, null);
  });
  useEvent(window, "focus", refetch); // Another program may have changed the state folder.
  useEvent(document, "visibilitychange", refetch);
  useEvent(window, "dragover", keepFilesOut);
  useEvent(window, "drop", keepFilesOut);
  useEvent(window, "keydown", (event) => {
    if (document.querySelector("dialog[open]")) return;
    if (event.key === "Escape") isMenuOpen ? toggleMenu() : closeSource();
    if (event.key === "/" && !event.target.matches("input, textarea")) focusMain(event);
  });

  function toggleMenu() {
    setIsMenuOpen(!isMenuOpen);
    requestAnimationFrame(() => document.querySelector(isMenuOpen ? "#menu-button" : ".sidebar a").focus());
  }

  /** Does something for the user, shows any failure, and resolves to whether it worked. */
  async function act(action) {
    setFailure(null);
    try {
      await action();
      return true;
    } catch (error) {
      setFailure(error);
      return false;
    } finally {
      refetch();
    }
  }

  const confirm = (asked) => new Promise((resolve) => setQuestion({ ...asked, resolve })).finally(() => setQuestion(null));

  const notice = (outage ?? failure) && html`
    <div class="notice">
      <${Problem}>${(outage ?? failure).message}<//>
      ${!outage && html`<${IconButton} icon="x" label="Dismiss" onClick=${() => setFailure(null)} />`}
    </div>`;
  if (!state) return notice;
  return html`
    <${Shared.Provider} value=${{ state, version, notes, source, openSource, act, confirm, isMenuOpen, toggleMenu }}>
      <div class="frame ${source ? "has-source" : ""} ${isMenuOpen ? "has-menu" : ""}">
        <button class="skip" onClick=${focusMain}>Skip to the main part</button>
        <${Sidebar} route=${route} />
        <div class="scrim" onClick=${toggleMenu} />
        <main tabindex="-1"><${View} route=${route} /></main>
        ${source && html`<${Source} key=${source.key} place=${source} onClose=${closeSource} />`}
      </div>
      ${notice}
      ${question && html`<${Confirmation} ...${question} />`}
    <//>`;
}

/** A browser would leave the page to show a dropped file. */
function keepFilesOut(event) {
  if (event.dataTransfer.types.includes("Files")) event.preventDefault();
}

function focusMain(event) {
  event.preventDefault();
  (document.querySelector("#question, main .search input") ?? document.querySelector("main")).focus();
}

function Confirmation({ title, verb, body, resolve }) {
  return html`
    <${Dialog} title=${title} onClose=${() => resolve(false)}>
      ${body}
      <div class="buttons">
        <button class="button" autofocus onClick=${() => resolve(false)}>Cancel</button>
        <button class="button danger" onClick=${() => resolve(true)}>${verb}</button>
      </div>
    <//>`;
}

render(html`<${App} />`, document.getElementById("app"));
