// Summaries and quizzes are ordinary turns, so their buttons only send a message.

import { post } from "./api.js";
import { useApp } from "./hooks.js";
import { html, Icon } from "./widgets.js";

export const OVERVIEW = "What's in my notes?";
const summarise = (name) => `Summarise ${name}`;
const quiz = (name) => `Quiz me on ${name}`;

/** Gives a function that asks a question, in a new conversation unless one is named. */
export function useAsk(conversationId = null) {
  const { act } = useApp();
  return (question) => act(async () => {
    const id = conversationId ?? (await post("conversations"));
    await post(`conversations/${id}/turns`, { question });
    location.hash = `#/chat/${id}`;
  });
}

export function StudyButtons({ name }) {
  const ask = useAsk();
  const button = (icon, label, message) => html`
    <button class="chip" aria-label=${message} title=${message} onClick=${() => ask(message)}><${Icon} name=${icon} /><span>${label}</span></button>`;
  return html`
    <div class="study">
      ${button("list", "Summarise", summarise(name))}${button("graduation-cap", "Quiz me", quiz(name))}
    </div>`;
}
