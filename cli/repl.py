"""The chat's loop: read a line, act on it, and carry on whatever became of it."""

import asyncio
import os
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app, run_in_terminal
from prompt_toolkit.formatted_text import FormattedText
from prompt_toolkit.history import InMemoryHistory

from ..agent import Conversation
from ..app.folders import saved_folders
from ..app.scope import check_notes
from ..app.settings import Settings
from ..core import Cancelled, SurefootError
from .activity import share
from .answer_views import how_to_follow, show_answer
from .completion import SlashCompleter
from .failures import describe
from .screen import stderr, stdout
from .slash import COMMANDS, Chat
from .text import counted, line, plain
from .turns import Turns

_COMMAND = re.compile(r"(/[a-zA-Z]*)(?:\s+(.*))?", re.DOTALL)
_OTHER_NAMES = {"/exit": "/quit", "/": "/help"}
_HISTORY_LINES = 1000
_REFRESH_SECONDS = 0.5


def run_chat(settings: Settings, attach: list[str], resume: bool, conversation_id: str | None) -> bool:
    """Whether all went well. A person has seen each error already, so only piped input can end badly."""
    screen = stdout()
    turns = Turns(settings, screen, may_prompt=True, needs_all_servers=False)
    with turns.assistant as assistant:
        # A remembered folder may be on an unplugged drive, and /notes remove is in here.
        if not set(settings.notes) & set(saved_folders(settings.home)):
            check_notes(settings.notes)
        for file in attach:
            assistant.code.attach(file)
        conversations = assistant.conversations
        resumed = (
            conversations.load(conversation_id) if conversation_id else resume and conversations.latest()
        )
        chat = Chat(turns, screen, resumed or None)
        _greet(chat)
        if resume or conversation_id:
            _recall(chat, resumed or None)
        if turns.has_person:
            _warm_up(chat)
        has_failed = False
        for text in _typed_lines(chat) if turns.has_person else _piped_lines(chat):
            has_failed |= not _attempt(partial(_act, chat, text))
            if chat.is_over:
                break
            chat.show_reports()
        _part_with_jobs(chat)
        if chat.started_id and turns.has_person:
            screen.print(f"To go on with this: surefoot chat --conversation {chat.started_id}", style="dim")
    return turns.has_person or not has_failed


def _greet(chat: Chat) -> None:
    chat.screen.print(line("Surefoot", "bold"), line(f"  {chat.assistant.settings.model}", "dim"), sep="")
    chat.show_notes()
    chat.show_attachments()
    chat.screen.print("Ask a question, or type /help.", style="dim")


def _recall(chat: Chat, conversation: Conversation | None) -> None:
    if conversation is None or not conversation.exchanges:
        chat.screen.print("There is nothing to resume, so this is a new conversation.")
        return
    last = conversation.exchanges[-1]
    chat.screen.print(f"\nResuming {conversation.id}, after {counted(len(conversation.exchanges), 'turn')}.")
    chat.screen.indented(plain(last.question), "> ")
    show_answer(chat.screen, last.answer)


def _warm_up(chat: Chat) -> None:
    """A model that cannot be loaded ends the chat here, before anyone has typed a question."""
    if not _attempt(partial(check_notes, chat.assistant.settings.notes)):
        return
    try:
        with chat.turns.working() as context:
            chat.assistant.prepare(context)
    except (Cancelled, KeyboardInterrupt):
        chat.screen.print("Stopped. Loading will go on with your first question.", style="yellow")


def _part_with_jobs(chat: Chat) -> None:
    """Piped input that just ends gets its reports. Jobs outlive the chat either way."""
    if not (chat.turns.has_person or chat.is_over):
        _attempt(chat.background.wait)
    left = chat.background.leave()
    chat.show_reports()
    for first_word in left:
        chat.screen.unbroken(line(f"Your jobs go on. {how_to_follow(first_word)}", "dim"))


def _act(chat: Chat, text: str) -> None:
    command = _COMMAND.fullmatch(text)
    name = _OTHER_NAMES.get(command[1].lower(), command[1].lower()) if command else None
    if command and name in COMMANDS:
        COMMANDS[name].run(chat, command[2] or "")
    elif text.lstrip("'\"").startswith("/") and os.path.exists(text.strip("'\"").replace("\\", "")):  # noqa: PTH110
        chat.screen.print(
            "That is a path. Put /notes add before it to search it, or /attach for code to read it."
        )
    elif name:
        raise SurefootError(f"There is no command {name[:40]}. /help lists them.")
    else:
        chat.ask(text)


def _attempt(action: Callable[[], None]) -> bool:
    try:
        action()
    except (Cancelled, KeyboardInterrupt):
        stderr().print("Stopped.", style="yellow")
        return False
    except Exception as error:
        if isinstance(error, BrokenPipeError) or (message := describe(error)) is None:
            raise
        stderr().error(message)
        return False
    return True


def _piped_lines(chat: Chat) -> Iterator[str]:
    for raw in sys.stdin or ():
        if text := raw.removeprefix("\ufeff").strip():
            chat.screen.print("\n", line(f"> {text}", "bold"), sep="")
            yield text


def _job_progress(chat: Chat) -> FormattedText:
    progress = None if get_app().is_done else chat.background.progress  # An entered line keeps none.
    return FormattedText([("ansibrightblack", f"{progress.task} {share(progress)}")] if progress else [])


def _prompt(session: PromptSession[str], chat: Chat) -> str:
    """A report that comes meanwhile is shown above the line, and what was typed stays."""

    async def watch() -> None:
        while chat.background.is_busy:
            if chat.background.has_reports:
                await run_in_terminal(lambda: (chat.show_reports(), chat.screen.print()))
            session.app.invalidate()
            await asyncio.sleep(_REFRESH_SECONDS)

    def start_watching() -> None:
        session.app.create_background_task(watch())

    return session.prompt(pre_run=start_watching)


def _typed_lines(chat: Chat) -> Iterator[str]:
    conversations = chat.assistant.conversations
    session = PromptSession[str](
        FormattedText([("bold ansicyan", "> ")]),
        history=InMemoryHistory(list(islice(conversations.typed_lines(), _HISTORY_LINES))[::-1]),
        completer=SlashCompleter(),
        complete_while_typing=False,
        rprompt=partial(_job_progress, chat),
    )
    while True:
        chat.screen.print()
        try:
            text = _prompt(session, chat).encode(errors="replace").decode().strip()
        except KeyboardInterrupt:
            chat.screen.print("To leave, type /quit or press Ctrl-D.", style="dim")
            continue
        except EOFError:
            return
        if text and text not in COMMANDS:
            _attempt(lambda text=text: conversations.remember_typed(chat.conversation_id, text))
        if text:
            yield text
