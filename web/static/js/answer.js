// A finished answer, with its sources, its files and how it came about.

import { address, get } from "./api.js";
import { counted, fileName } from "./format.js";
import { useApp, useLoaded, useState } from "./hooks.js";
import { Places } from "./places.js";
import { Code, Markdown } from "./prose.js";
import { html, Icon, IconButton } from "./widgets.js";

const IS_PICTURE = /\.(gif|jpe?g|png|svg|webp)$/i;
const SHOWN_SOURCES = 4;

export function Answer({ answer, conversationId }) {
  const { openSource } = useApp();
  const { citations, nearest, agreement, status } = answer;
  const [showsAll, setShowsAll] = useState(false);
  const hidden = showsAll ? 0 : Math.max(citations.length - SHOWN_SOURCES, 0);
  const isAligned = agreement && /\n.*\S {2,}\S/.test(answer.answer) && !/^\||^```/m.test(answer.answer); // a printed table
  return html`
    <div class="answer">
      ${status !== "answered" && html`<p class="badge warn">${status === "stopped" ? "Stopped" : "Not in your notes"}</p>`}
      ${isAligned
        ? html`<${Code} code=${answer.answer} language="" />`
        : html`<${Markdown} text=${answer.answer} citations=${citations.length} onCitation=${(index, button) => openSource(citations[index], button)} />`}
      ${answer.files.map((path) => html`<${File} path=${path} conversationId=${conversationId} />`)}
      ${citations.length > 0 && html`<${Places} label="Sources" isNumbered places=${citations.slice(0, citations.length - hidden)} />`}
      ${hidden > 0 && html`<button class="link" onClick=${() => setShowsAll(true)}>Show ${counted(hidden, "more source")}</button>`}
      ${nearest.length > 0 && html`<h2 class="eyebrow">Nearest passages</h2><${Places} label="Nearest passages" places=${nearest} />`}
      <div class="under">
        ${(agreement || answer.tool_calls.length > 0) && html`<${Working} answer=${answer} />`}
        <${Copy} text=${answer.answer} />
      </div>
    </div>`;
}

function File({ path, conversationId }) {
  const link = address(`conversations/${conversationId}/file`, { path }), name = fileName(path);
  return html`
    <div class="file">
      ${IS_PICTURE.test(path) && html`<img class="plot" src=${link} alt="The plot ${name}" />`}
      <a class="button small" href=${link} download=${name}><${Icon} name="download" />${name}</a>
    </div>`;
}

function Copy({ text }) {
  const [isCopied, setIsCopied] = useState(false);
  const { act } = useApp();
  return html`
    <${IconButton} icon=${isCopied ? "check" : "copy"} label=${isCopied ? "Copied" : "Copy the answer"} onBlur=${() => setIsCopied(false)}
      onClick=${async () => setIsCopied(await act(() => navigator.clipboard.writeText(text)))} />`;
}

function Working({ answer }) {
  const { agreement, tool_calls: calls, run_id: runId } = answer;
  const [isOpen, setIsOpen] = useState(false);
  // Results are in the run's record, which expires. The answer keeps the calls.
  const { value: steps } = useLoaded(async () => (isOpen ? get(`runs/${runId}/steps`).catch(() => calls) : null), [isOpen]);
  const summary = agreement ? `${agreement.agreed} of ${counted(agreement.sampled, "program")} gave this result` : "How this was answered";
  return html`
    <details class="working" onToggle=${({ target }) => setIsOpen(target.open)}>
      <summary><${Icon} name="chevron-right" />${summary}</summary>
      ${isOpen && agreement && html`<${Code} code=${agreement.program} language="python" />`}
      ${steps && html`<${Steps} steps=${steps.length ? steps : calls} />`}
    </details>`;
}

function Steps({ steps }) {
  return html`<ol class="steps">${steps.map((step) => html`<${Step} ...${step} />`)}</ol>`;
}

function Step({ name, arguments: given, result, has_failed: hasFailed }) {
  const { code, ...rest } = typeof given?.code === "string" ? given : {};
  const listed = Object.entries(code ? rest : given ?? {}).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  return html`
    <li class=${hasFailed ? "failed" : null}>
      ${given ? html`<code><b>${name}</b>(${listed.join(", ")})</code>${hasFailed && " failed"}` : `The ${name} check failed`}
      ${code && html`<${Code} code=${code} language="python" />`}
      ${result && html`<pre tabindex="0">${result}</pre>`}
    </li>`;
}
