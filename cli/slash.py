"""The chat's state, and the slash commands that change or show it."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from ..agent import Conversation
from ..agent.shortlist import summary
from ..app.folders import SAMPLE_NOTES, drop_folder, save_folder, saved_folders
from ..app.job_queue import open_jobs
from ..app.outputs import Output
from ..app.scope import check_notes, refresh_notes
from ..core import Answer, SurefootError
from .answer_views import show_answer, show_citations, show_passages, show_report
from .background import Background
from .job_views import show_jobs
from .screen import Screen
from .text import line, short_path
from .turns import Turns
from .typed_paths import typed_paths

_LISTED_JOBS = 10
_CARDS_FILE = "cards.txt"


class Chat:
    def __init__(self, turns: Turns, screen: Screen, resumed: Conversation | None) -> None:
        self.turns, self.screen, self.assistant = turns, screen, turns.assistant
        self.is_over = False
        self.background = Background()
        self.started_id = resumed.id if resumed else None
        self._last: Answer | None = resumed.exchanges[-1].answer if resumed and resumed.exchanges else None

    @property
    def conversation_id(self) -> str:
        """Started at first use, so that opening and closing the chat leaves nothing behind."""
        conversations = self.assistant.conversations
        if self.started_id is None or not conversations.exists(self.started_id):
            self.started_id = conversations.start()
        return self.started_id

    def ask(self, question: str) -> None:
        self._show(self.turns.ask(question, self.conversation_id, self.background))

    def delegate(self, task: str) -> None:
        self._show(self.turns.delegate(task, self.conversation_id, self.background))

    def show_reports(self) -> None:
        for report in self.background.new_reports():
            self.screen.print("\nReport on your jobs", style="bold")
            show_answer(self.screen, report)

    def jobs(self, _: str) -> None:
        show_jobs(self.screen, open_jobs(self.assistant.settings).store.newest_first(_LISTED_JOBS))

    def help(self, _: str) -> None:
        self.screen.table([], [[f"{name} {each.takes}", each.does] for name, each in COMMANDS.items()])
        self.screen.print(
            "Ctrl-C stops a turn. Ctrl-D quits. Up and Ctrl-R bring back earlier lines.", style="dim"
        )

    def sources(self, _: str) -> None:
        if self._last is None or not (self._last.citations or self._last.nearest):
            self.screen.print(
                "The last answer drew on no notes." if self._last else "Nothing has been asked yet."
            )
            return
        show_citations(self.screen, self._last.citations)
        show_passages(self.screen, self._last.nearest)

    def cards(self, argument: str) -> None:
        if len(paths := typed_paths(argument or _CARDS_FILE)) != 1:
            raise SurefootError("Name one file, in quotes if its name holds a space.")
        cards = self.assistant.flash_cards(self.conversation_id)
        (output := Output.claim(self.assistant.settings.home, paths[0])).write(cards)
        self.screen.unbroken("Saved ", line(short_path(output.path), "cyan"), ". In Anki, use File > Import.")

    def tools(self, _: str) -> None:
        with self.turns.working() as context:
            specs = self.assistant.tools(context)
        allows = self.assistant.settings.allows
        self.screen.table(
            [],
            [
                [
                    spec.name,
                    ("(asks first) " if spec.needs_approval and not allows(spec.name) else "")
                    + summary(spec),
                ]
                for spec in specs
            ],
        )

    def new(self, _: str) -> None:
        self.started_id = self._last = None
        self.assistant.code.detach_all()
        self.screen.print("This is a new conversation.")

    def notes(self, argument: str) -> None:
        match argument.split(maxsplit=1):
            case []:
                self.show_notes()
            case ["add", *rest]:
                self._add_notes(typed_paths("".join(rest)))
            case ["remove", *rest]:
                self._remove_notes(typed_paths("".join(rest)))
            case _:
                raise SurefootError("Use /notes, /notes add PATH or /notes remove PATH.")

    def attach(self, argument: str) -> None:
        code = self.assistant.code
        for path in typed_paths(argument) if argument else []:
            code.attach(path)
        self.show_attachments()
        if not code.attachments:
            self.screen.print("Nothing is attached. /attach FILE lets the assistant's code read a file.")

    def quit(self, _: str) -> None:
        self.is_over = True

    def show_notes(self) -> None:
        roots = self.assistant.settings.notes
        if roots == (SAMPLE_NOTES,):
            self.screen.print("Notes: the sample notes, on transformers and deep learning.")
            self.screen.print("To use your own, type ", line("/notes add PATH", "cyan"), sep="")
            return
        for root in roots:
            self.screen.unbroken(
                "Notes: ", line(short_path(root), "cyan"), "" if root.exists() else " (missing)"
            )

    def show_attachments(self) -> None:
        for name, source in self.assistant.code.attachments.items():
            self.screen.unbroken("Attached: ", line(name, "cyan"), line(f"  {short_path(source)}", "dim"))

    def _show(self, answer: Answer) -> None:
        self._last = answer
        self.screen.print()
        show_answer(self.screen, answer)

    def _add_notes(self, folders: list[Path]) -> None:
        """A folder is kept only once it has been indexed. After Ctrl-C, adding it again goes on from there."""
        settings = self.assistant.settings
        for folder in folders:
            check_notes([folder])
            with self.turns.working() as context, closing(self.assistant.index_of([folder])) as index:
                report = refresh_notes(index, context)
                self.turns.tell_skipped(report)
            show_report(self.screen, report.model_copy(update={"skipped": []}))
        for folder in folders:
            save_folder(settings.home, folder)
        kept = [] if settings.notes == (SAMPLE_NOTES,) else settings.notes
        self.assistant.use_notes([*kept, *folders])
        self.show_notes()

    def _remove_notes(self, folders: list[Path]) -> None:
        settings = self.assistant.settings
        for folder in folders:
            if folder not in (*settings.notes, *saved_folders(settings.home)):
                raise SurefootError(f"{folder} is not among your notes. /notes lists them.")
            drop_folder(settings.home, folder)
        self.assistant.use_notes([root for root in settings.notes if root not in folders] or [SAMPLE_NOTES])
        self.screen.print("Removed. `surefoot forget PATH` also erases its index and what quotes it.")
        self.show_notes()


class Command(NamedTuple):
    run: Callable[[Chat, str], None]
    takes: str
    does: str


COMMANDS = {
    "/notes": Command(Chat.notes, "[add|remove PATH]", "Show the notes in use, or add or remove a folder."),
    "/attach": Command(Chat.attach, "[FILE]", "Let the assistant's code read a file."),
    "/sources": Command(Chat.sources, "", "Show the passages behind the last answer."),
    "/cards": Command(
        Chat.cards, "[FILE]", "Save this conversation's quiz questions as flash cards for Anki."
    ),
    "/tools": Command(Chat.tools, "", "List the assistant's tools."),
    "/delegate": Command(
        Chat.delegate, "TASK", "Hand a task straight to the sub-agent that trains and evaluates."
    ),
    "/jobs": Command(Chat.jobs, "", "List the latest training and eval jobs."),
    "/new": Command(Chat.new, "", "Start a new conversation."),
    "/help": Command(Chat.help, "", "Show this list."),
    "/quit": Command(Chat.quit, "", "Leave. The conversation is saved."),
}
