// A stretch of a note as elements, each of which knows its lines.

import { renderBlocks, renderCode, renderMarkdown, renderPlain, typeset } from "./markdown.js";
import { markQuote } from "./marks.js";

const BULLET = /^(\s*)[-*•] (?=\D)/;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function onLines(block, from, to = from) {
  Object.assign(block.dataset, { from, to });
  return block;
}

function lines(part, isNewHeading) {
  const title = isNewHeading && part.heading?.split(" > ").pop();
  return part.text.split("\n").map((text, index) => {
    const isTitle = title && index === 0 && text.trim() === title;
    const [bullet = "", indent = ""] = BULLET.exec(text) ?? [];
    const line = element(isTitle ? "h3" : "div", bullet ? "line item" : text.trim() ? "line" : "gap", renderPlain(text.slice(bullet.length), true));
    if (indent) line.style.marginLeft = `${Math.min(indent.length, 16) * 0.6}em`;
    return onLines(line, part.start_line + index);
  });
}

function partElements(kind, part, before) {
  const label = part.label && part.label !== before?.label;
  const top = label ? [element("div", "part-label", kind === "notebook" ? `Cell ${part.label}` : part.label)] : [];
  if (part.language !== null) {
    return [...top, onLines(element("div", "code", renderCode(part.text, part.language)), part.start_line, part.end_line)];
  }
  if (kind !== "text") return [...top, renderBlocks(part.text, part.start_line)];
  return [...top, ...lines(part, part.heading !== before?.heading)];
}

function tables(parts) {
  const made = [];
  parts.forEach((part, index) => {
    const columns = part.columns ?? [];
    if (!index || part.columns?.join() !== parts[index - 1].columns?.join() || (part.columns && !part.cells)) {
      const names = ["Cell", ...(columns.length ? columns : ["Text"])].map((name) => element("th", "", name));
      made.push(element("table", "sheet", element("thead", "", element("tr", "", ...names)), element("tbody", "")));
    }
    const isNames = part.columns && !part.cells;
    const cells = [part.label, ...(part.cells ?? [part.text])].map((text) => element("td", "", text ?? ""));
    const row = isNames ? made.at(-1).tHead.rows[0] : made.at(-1).tBodies[0].appendChild(element("tr", "", ...cells));
    onLines(row, part.start_line, part.end_line);
  });
  return made;
}

export function blocksOn(root, from, to) {
  return [...root.querySelectorAll("[data-from]")].filter(({ dataset }) => dataset.from <= to && dataset.to >= from);
}

/** Fills `root`, and returns the element at which the place's quote begins, if that is in view. */
export function fillWithNote(root, { kind, parts }, place) {
  const made = kind === "table" ? tables(parts) : parts.flatMap((part, n) => partElements(kind, part, parts[n - 1]));
  root.replaceChildren(...made);
  const blocks = place.quote ? blocksOn(root, place.start_line, place.end_line) : [];
  const wordings = kind === "table" || !place.quote ? [] : [place.quote, renderMarkdown(place.quote).textContent];
  const first = markQuote(blocks, wordings);
  typeset(root);
  return first;
}
