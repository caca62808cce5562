// The box in which a question is written, with its attached files.

import { post, send } from "./api.js";
import { useApp, useEffect, useEvent, useLayoutEffect, useRef, useState } from "./hooks.js";
import { useAsk } from "./study.js";
import { html, Icon, IconButton, submitting } from "./widgets.js";

/** What is typed outlives a reload, and goes with the tab. */
function useTyped(id) {
  const [text, setText] = useState(() => sessionStorage.getItem(`typed-${id}`) ?? "");
  return [text, (next) => {
    setText(next);
    next ? sessionStorage.setItem(`typed-${id}`, next) : sessionStorage.removeItem(`typed-${id}`);
  }];
}

export function Composer({ id = null, attached = [], turn = null, placeholder }) {
  const { state, act } = useApp();
  const [text, setText] = useTyped(id);
  const ask = useAsk(id), box = useRef(), chooser = useRef();
  const limit = `${state.max_upload_bytes / 1e6} MB`;

  useEffect(() => box.current.focus({ preventScroll: true }), []);
  useLayoutEffect(() => {
    box.current.style.height = "auto";
    box.current.style.height = `${box.current.scrollHeight}px`;
  }, [text]);

  async function submit() {
    if (turn || !text.trim()) return;
    setText("");
    if (!(await ask(text))) setText(text);
  }

  const attach = (files) => act(async () => {
    const large = files.find((file) => file.size > state.max_upload_bytes);
    if (large) throw new Error(`Cannot attach ${large.name}: it is over the limit of ${limit}.`);
    const target = id ?? (await post("conversations"));
    for (const file of files) await send("PUT", `conversations/${target}/attached`, { name: file.name }, file);
    if (id) return;
    sessionStorage.setItem(`typed-${target}`, text);
    setText("");
    location.hash = `#/chat/${target}`;
  });

  useEvent(window, "drop", ({ dataTransfer }) => dataTransfer.files.length && attach([...dataTransfer.files]));

  function onKeyDown(event) {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) submitting(submit)(event);
  }

  function onChosen({ target }) {
    if (target.files.length) attach([...target.files]).then(() => (target.value = ""));
  }

  return html`
    <form class="composer" onSubmit=${submitting(submit)}>
      ${attached.length > 0 && html`
        <ul class="attached" aria-label="Attached files">
          ${attached.map((name) => html`
            <li><${Icon} name="table" /><span>${name}</span>
              <${IconButton} icon="x" label="Detach ${name}" onClick=${() => act(() => send("DELETE", `conversations/${id}/attached`, { name }))} />
            </li>`)}
        </ul>`}
      <input type="file" multiple hidden ref=${chooser} onChange=${onChosen} />
      <${IconButton} icon="paperclip" label="Attach a file to analyse, up to ${limit}" onClick=${() => chooser.current.click()} />
      <textarea id="question" ref=${box} rows="1" dir="auto" spellcheck=${false} aria-label="Your message" placeholder=${placeholder}
        value=${text} onInput=${({ target }) => setText(target.value)} onKeyDown=${onKeyDown} />
      ${turn
        ? html`<${IconButton} class="icon-button send stop" icon="square" label="Stop" onClick=${() => act(() => post(`turns/${turn.id}/stop`))} />`
        : html`<${IconButton} class="icon-button send" icon="arrow-up" label="Send" type="submit" aria-disabled=${!text.trim()} />`}
    </form>`;
}
