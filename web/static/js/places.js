// Citations and passages, as buttons that open their notes.

import { fileName, locator } from "./format.js";
import { useApp } from "./hooks.js";
import { Excerpt } from "./prose.js";
import { html } from "./widgets.js";

const identity = (place) => place && [place.path, place.start_line, place.quote ?? place.text].join("\n");

export function Places({ places, label, isNumbered = false }) {
  const { source, openSource } = useApp();
  return html`
    <ol class="places" aria-label=${label}>
      ${places.map((place, index) => html`
        <li>
          <button aria-current=${identity(place) === identity(source)} onClick=${({ currentTarget }) => openSource(place, currentTarget)}>
            <span class="where">
              ${isNumbered && html`<span class="cite">${index + 1}</span>`}
              <b>${fileName(place.path)}</b><span>${locator(place)}</span>
            </span>
            <${Excerpt} path=${place.path} text=${place.quote ?? place.text} />
          </button>
        </li>`)}
    </ol>`;
}
