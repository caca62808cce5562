// One conversation.

import { Answer } from "./answer.js";
import { address, get } from "./api.js";
import { Composer } from "./composer.js";
import { useForget } from "./erasure.js";
import { TopBar } from "./frame.js";
import { useApp, useLayoutEffect, useLoaded, useRef } from "./hooks.js";
import { isBusy, LiveTurn, WaitingForJobs } from "./live_turn.js";
import { beforeQuiz, FollowUps, QuizQuestion } from "./study.js";
import { html, Icon, IconButton, Problem } from "./widgets.js";

const NEAR_THE_END = 80;

export function Chat({ id }) {
  const { state, version } = useApp();
  const { value, error } = useLoaded(async () => ({ ...(await get(`conversations/${id}`)), version }), [version]);
  const turns = value?.turns ?? [], asked = turns.filter((turn) => turn.quiz_question);

  // A turn that has just ended stays until its answer has been fetched.
  const live = useRef([]), now = state.turns.filter((turn) => turn.conversation_id === id);
  if (now.length || value?.version === version) live.current = now;
  const current = value && live.current.find((turn) => !turn.jobs.length && !(isBusy(turn) && turn.position < turns.length));
  const title = turns[0]?.question ?? current?.question ?? "New conversation";

  if (error) return html`<${TopBar} title="Conversation" /><div class="page"><${Problem}>${error.message}<//></div>`;
  return html`
    <${TopBar} title=${title}>${value && html`<${Actions} conversation=${value} />`}<//>
    <${Thread} count=${turns.length + Boolean(current)}>
      ${turns.map((saved, position) => html`
        <${Exchange} key=${position} question=${saved.question}>
          ${beforeQuiz(saved).answer && html`<${Answer} answer=${beforeQuiz(saved)} conversationId=${id} />`}
          ${saved.quiz_question && html`<${QuizQuestion} text=${saved.quiz_question} number=${asked.indexOf(saved) + 1} />`}
          ${saved === turns.at(-1) && !current && html`<${FollowUps} turn=${saved} conversationId=${id} />`}
          ${live.current.filter((turn) => turn.jobs.length && turn.position === position).map((turn) => html`<${WaitingForJobs} turn=${turn} />`)}
        <//>`)}
      ${current && html`<${Exchange} key=${turns.length} question=${current.question}><${LiveTurn} turn=${current} /><//>`}
      ${value && !turns.length && !current && html`<p class="empty">Ask about an attached file: “plot the loss against the step”.</p>`}
    <//>
    <div class="dock">
      <${Composer} id=${id} attached=${value?.attached} turn=${current && isBusy(current) ? current : null}
        placeholder=${turns.at(-1)?.quiz_question ? "Your answer" : "Reply, or ask something new"} />
    </div>`;
}

function Exchange({ question, children }) {
  return html`<article class="exchange"><p class="question" dir="auto">${question}</p>${children}</article>`;
}

/** Follows the end as it grows, unless the reader has scrolled up or opened something. */
function Thread({ count, children }) {
  const scroller = useRef(), isFollowing = useRef(true), lastTop = useRef(0);
  function follow() {
    const { scrollHeight, clientHeight, firstChild } = scroller.current ?? {};
    const lastStart = firstChild?.lastElementChild?.offsetTop ?? 0; // A long answer is read from its start.
    const isDraft = firstChild?.querySelector(".draft, .approval");
    if (firstChild && isFollowing.current) scroller.current.scrollTop = Math.min(scrollHeight - clientHeight, isDraft ? Infinity : lastStart);
    lastTop.current = scroller.current?.scrollTop;
  }
  function onScroll({ target }) {
    if (target.scrollTop === lastTop.current) return;
    isFollowing.current = target.scrollHeight - target.scrollTop - target.clientHeight < NEAR_THE_END && target.scrollTop > lastTop.current;
    lastTop.current = target.scrollTop;
  }
  useLayoutEffect(() => {
    const observer = new ResizeObserver(follow);
    observer.observe(scroller.current.firstChild);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    isFollowing.current = true;
    follow();
  }, [count]);
  const onClick = ({ target }) => target.closest(".answer") && (isFollowing.current = false);
  return html`
    <div class="scroller" ref=${scroller} onScroll=${onScroll} onClick=${onClick} tabindex="0" role="log" aria-label="Conversation">
      <div class="thread">${children}</div>
    </div>`;
}

function Actions({ conversation: { id, turns } }) {
  const forget = useForget();
  async function remove() {
    if (await forget({ title: "Delete this conversation?", verb: "Delete", path: `forget/${id}` })) {
      sessionStorage.removeItem(`typed-${id}`);
      location.hash = "#/";
    }
  }
  return html`
    ${turns.some((turn) => turn.quiz_question) && html`
      <a class="button small" href=${address(`conversations/${id}/cards`)} download><${Icon} name="layers" />Anki cards</a>`}
    ${turns.length > 0 && html`<${IconButton} icon="download" label="Export as Markdown" href=${address(`conversations/${id}/markdown`)} download />`}
    <${IconButton} icon="trash" label="Delete this conversation" onClick=${remove} />`;
}
