// Summaries and quizzes are ordinary turns, so their buttons only send a message.

import { post } from "./api.js";
import { shortName } from "./format.js";
import { useApp } from "./hooks.js";
import { Markdown } from "./prose.js";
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

/** The answer without the quiz question that it ends in, or the label on that line. */
export function beforeQuiz({ answer, quiz_question: asked }) {
  if (!asked || !answer.answer.endsWith(asked)) return answer;
  return { ...answer, answer: answer.answer.slice(0, -asked.length).replace(/[^\n]*$/, "").trim() };
}

export const QuizQuestion = ({ text, number }) => html`
  <div class="card quiz">
    <h2 class="eyebrow"><${Icon} name="graduation-cap" />Question ${number}</h2>
    <${Markdown} text=${text} />
  </div>`;

export function FollowUps({ turn: { answer, quiz_question: asked }, conversationId }) {
  const { notes } = useApp();
  const ask = useAsk(conversationId);
  const messages =
    asked ? ["I don't know"]
    : answer.status === "not_in_notes" ? ["Answer from general knowledge"]
    : answer.citations.length ? ["Explain it more simply", "Give an example", quiz(shortName(answer.citations[0].path, notes))]
    : [];
  function send(message) {
    document.getElementById("question").focus();
    ask(message);
  }
  return messages.length > 0 && html`
    <div class="follow-ups">${messages.map((message) => html`<button class="chip" onClick=${() => send(message)}>${message}</button>`)}</div>`;
}
