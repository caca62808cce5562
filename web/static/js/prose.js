// Rendered text as components.

import { useLayoutEffect, useRef } from "./hooks.js";
import { renderCode, renderInline, renderMarkdown, renderPlain, typeset } from "./markdown.js";
import { html } from "./widgets.js";

const IS_MARKDOWN = /\.(md|markdown|mdown|mdx|qmd|rmd|ipynb)$/i;
const EXCERPT_CHARS = 600;

function useFilled(make, inputs) {
  const element = useRef();
  useLayoutEffect(() => element.current.replaceChildren(make()), inputs);
  return element;
}

export function Markdown({ text, citations = 0, onCitation }) {
  const element = useFilled(() => typeset(renderMarkdown(text, citations)), [text, citations]);
  const onClick = ({ target }) => target.dataset.citation && onCitation(target.dataset.citation - 1, target);
  return html`<div class="prose" dir="auto" ref=${element} onClick=${onClick} />`;
}

export function Code({ code, language }) {
  return html`<div class="code" ref=${useFilled(() => renderCode(code, language), [code])} />`;
}

/** A note's words on one line, to stand inside a button. */
export function Excerpt({ path, text }) {
  const element = useFilled(() => {
    const excerpt = new DocumentFragment(), start = text.slice(0, EXCERPT_CHARS);
    excerpt.append(IS_MARKDOWN.test(path) ? renderInline(start.replace(/^(#+ .*\n+)+(?=\S)/, "")) : renderPlain(start));
    for (const link of excerpt.querySelectorAll("a")) link.replaceWith(...link.childNodes);
    return typeset(excerpt);
  }, [text]);
  return html`<span class="excerpt" ref=${element} />`;
}
