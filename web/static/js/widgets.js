// Small parts that several views use.

import htm from "../vendor/htm.js";
import icons from "../vendor/icons.js";
import { h } from "../vendor/preact.js";
import { useLayoutEffect, useRef } from "./hooks.js";

export const html = htm.bind(h);

export const Icon = ({ name }) => html`
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">${icons[name].map(([tag, shape]) => h(tag, shape))}</svg>`;

export const IconButton = ({ icon, label, ...rest }) =>
  h(rest.href ? "a" : "button", {
    class: "icon-button", type: rest.href ? null : "button", "aria-label": label, title: label, ...rest,
  }, h(Icon, { name: icon }));

/** A model goes by its short name. Nothing is animated, since drawing would take a core from the model. */
export function Progress({ progress: { task, done, total } }) {
  return html`
    <div class="progress">
      <span>${task.replace(/^(\w+ )[\w.-]+\/(?=[\w.-]+$)/, "$1")}${total ? "" : "…"}</span>
      ${total > 0 && html`
        <span>${Math.floor((100 * done) / total)}%</span>
        <progress max=${total} value=${done} aria-label=${task} />`}
    </div>`;
}

export const Problem = ({ children }) => html`
  <div class="problem" role="alert"><${Icon} name="triangle-exclamation-point" /><div>${children}</div></div>`;

export const SearchBox = ({ label, ...rest }) => html`
  <label class="search"><${Icon} name="search" />
    <input type="search" autocomplete="off" spellcheck=${false} aria-label=${label} placeholder=${label} ...${rest} />
  </label>`;

export function Dialog({ title, onClose, children }) {
  const dialog = useRef();
  useLayoutEffect(() => {
    const opener = document.activeElement, element = dialog.current;
    element.showModal();
    return () => {
      element.close();
      opener?.focus();
    };
  }, []);
  return html`
    <dialog ref=${dialog} aria-labelledby="dialog-title" onCancel=${onClose}>
      <h2 id="dialog-title">${title}</h2>
      ${children}
    </dialog>`;
}

/** A form's handler that stays on the page. */
export const submitting = (handler) => (event) => {
  event.preventDefault();
  handler(event);
};
