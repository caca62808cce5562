// The pane beside the answer, which shows a note at the place that was cited.

import { address, get, post } from "./api.js";
import { fileName, locator, shortName } from "./format.js";
import { useApp, useEffect, useLayoutEffect, useLoaded, useRef, useState } from "./hooks.js";
import { blocksOn, fillWithNote } from "./note_text.js";
import { StudyButtons } from "./study.js";
import { html, IconButton, Problem } from "./widgets.js";

const IS_PICTURE = /\.(avif|bmp|jpe?g|png|webp)$/i;

/** `place` is a citation, or has only a `path` and a `start_line`. */
export function Source({ place, onClose }) {
  const { notes } = useApp();
  const isPdf = /\.pdf$/i.test(place.path);
  const [showsText, setShowsText] = useState(!isPdf);
  const [isZoomed, setIsZoomed] = useState(false);
  const title = useRef();
  useEffect(() => title.current.focus({ preventScroll: true }), []);
  return html`
    <aside class="source" aria-labelledby="source-title">
      <header>
        <div class="titles">
          <h2 id="source-title" tabindex="-1" ref=${title} title=${place.path}>${fileName(place.path)}</h2>
          ${place.quote && html`<p>${locator(place)}</p>`}
        </div>
        ${!showsText && html`
          <${IconButton} icon=${isZoomed ? "zoom-out" : "zoom-in"} label=${isZoomed ? "Zoom out" : "Zoom in"} onClick=${() => setIsZoomed(!isZoomed)} />`}
        ${isPdf && html`
          <div class="switch" role="group" aria-label="View">
            <button aria-pressed=${!showsText} onClick=${() => setShowsText(false)}>Pages</button>
            <button aria-pressed=${showsText} onClick=${() => setShowsText(true)}>Text</button>
          </div>`}
        <${StudyButtons} name=${shortName(place.path, notes)} />
        <${IconButton} icon="x" label="Close the source" onClick=${onClose} />
      </header>
      <${showsText ? NoteText : PdfPages} place=${place} isZoomed=${isZoomed} />
    </aside>`;
}

function Unavailable({ error, place }) {
  return html`
    <div class="source-body">
      <${Problem}>${error.message}<//>
      ${place.quote && html`<div class="prose"><p>It said:</p><blockquote class="line">${place.quote}</blockquote></div>`}
    </div>`;
}

function NoteText({ place }) {
  const [turned, setTurned] = useState(null);
  const [isLost, setIsLost] = useState(false);
  const line = turned ?? place.start_line;
  const { value: view, error } = useLoaded(() => get("source/text", { path: place.path, line }), [line]);
  const text = useRef();
  useLayoutEffect(() => {
    if (!view || error) return;
    const squeezed = (words) => words.replace(/\s+/g, "");
    const holdsQuote = !place.quote || squeezed(view.parts.map((part) => part.text).join("")).includes(squeezed(place.quote));
    setIsLost(!holdsQuote && !turned);
    const mark = fillWithNote(text.current, view, holdsQuote ? place : { ...place, quote: null });
    (turned ? blocksOn(text.current, line, Infinity)[0] : mark)?.scrollIntoView({ block: "center" });
  }, [view]);
  if (error) return html`<${Unavailable} error=${error} place=${place} />`;
  const turn = (to, label) => to && html`<button class="button turn" onClick=${() => setTurned(to)}>${label}</button>`;
  return html`
    <div class="source-body" tabindex="0" role="document" aria-label="The note's text" aria-busy=${!view}>
      ${isLost && html`<${Problem}>The note has changed since it was quoted. It said: “${place.quote}”<//>`}
      ${IS_PICTURE.test(place.path) && html`<img class="plot" alt="The note" src=${address("source/picture", { path: place.path })} />`}
      ${turn(view?.earlier_line, "Show earlier text")}
      <div class="prose note-${view?.kind}" ref=${text} />
      ${turn(view?.later_line, "Show later text")}
    </div>`;
}

function PdfPages({ place, isZoomed }) {
  const { path, page, quote = "" } = place;
  const { value: view, error } = useLoaded(() => post("source/pdf", { path, page: page ?? 1, quote }), []);
  const body = useRef();
  // The page that is being read stays in view when the zoom changes.
  const middle = body.current?.scrollTop + body.current?.clientHeight / 2;
  const reading = [...(body.current?.children ?? [])].findLast((sheet) => sheet.offsetTop <= middle);
  useLayoutEffect(() => {
    const sheet = reading ?? body.current?.querySelector(".cited"), box = sheet?.querySelector(".box");
    (box ?? sheet)?.scrollIntoView({ block: box ? "center" : "start", inline: "center" });
  }, [view, isZoomed]);
  if (error) return html`<${Unavailable} error=${error} place=${place} />`;
  const percent = (share) => `${100 * share}%`;
  const boxes = view?.boxes.map((box) => {
    const [left, top, width, height] = box.map(percent);
    return html`<span class="box" style=${{ left, top, width, height }} />`;
  });
  return html`
    ${quote && boxes?.length === 0 && html`<blockquote class="unplaced" tabindex="0">${quote}</blockquote>`}
    <div class="source-body pdf ${isZoomed ? "zoomed" : ""}" ref=${body} tabindex="0" role="document" aria-label="The pages" aria-busy=${!view}>
      ${view?.sizes.map(([width, height], index) => html`
        <${Page} path=${path} number=${index + 1} count=${view.sizes.length} ratio=${width / height} isCited=${index + 1 === page}>
          ${index + 1 === page && boxes}
        <//>`)}
    </div>`;
}

/** A browser's own lazy loading reaches several pages ahead, and the cited one would wait for them. */
function Page({ path, number, count, ratio, isCited, children }) {
  const [isNear, setIsNear] = useState(isCited);
  const sheet = useRef();
  useEffect(() => {
    const root = sheet.current.closest(".pdf");
    const observer = new IntersectionObserver((seen) => setIsNear(seen.at(-1).isIntersecting), { root, rootMargin: "400px" });
    observer.observe(sheet.current);
    return () => observer.disconnect();
  }, []);
  return html`
    <figure class=${isCited ? "cited" : null}>
      <div class="paper" ref=${sheet} style=${{ aspectRatio: String(ratio) }}>
        ${isNear && html`<img alt="Page ${number}" src=${address("source/page", { path, page: number })} />`}
        ${children}
      </div>
      <figcaption>${number} of ${count}</figcaption>
    </figure>`;
}
