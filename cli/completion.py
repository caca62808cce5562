"""What Tab completes in the chat: a slash command, and the path after it."""

import re
from collections.abc import Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from .slash import COMMANDS

_BEFORE_PATH = re.compile(r"/(?:attach|notes +add|notes +remove) +")
_PATHS = PathCompleter(expanduser=True)


class SlashCompleter(Completer):
    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if command := _BEFORE_PATH.match(typed):
            yield from _PATHS.get_completions(Document(typed[command.end() :]), complete_event)
        elif typed.startswith("/"):
            known = ["/notes add ", "/notes remove "] if " " in typed else COMMANDS
            yield from (Completion(text, -len(typed)) for text in known if text.startswith(typed))
