"""Whether a call would change something for a user who only asked to be told."""

from collections.abc import Iterable

from ...core import ToolSpec
from ..checks.judge import Judge
from ..shortlist import summary
from ..turn import Steps, Turn

_ACTION, _INFORMATION = _REQUEST_LABELS = "action", "information"
_REQUESTS = [
    ("K4 gets 3 kg today", _ACTION),
    ("I may go on Sunday. how much is a seat?", _INFORMATION),
    ("is Emma in? put it aside if so, else tell me when it's due", _ACTION),
    ("K4 has been fed, so leave it. what does it weigh?", _INFORMATION),
    ("the lamp is too bright", _ACTION),
    ("what would ten more lessons cost Tom", _INFORMATION),
    ("drop everyone with no lessons left, but not Tom", _ACTION),
]
_CHANGES, _INFORMS = _TOOL_LABELS = "changes", "informs"
_TOOLS = [
    ("feed_animal: Feed an animal.", _CHANGES),
    ("tram_fare: Work out a fare.", _INFORMS),
    ("run_script: Run a script, and return what it prints.", _INFORMS),
    ("hold_book: Reserve a book.", _CHANGES),
    ("draw_route: Create a map of a route.", _INFORMS),
    ("lock: Lock a gate.", _CHANGES),
]
_MAY_WANT_ACTION, _IS_FOR_CHANGES = 0.2, 0.6


class Intent:
    def __init__(self, turn: Turn) -> None:
        self._requests = Judge(
            turn,
            "intent",
            "Label each request: action if it wants something done or changed now, even on a condition; "
            "information if it only wants to be told something.",
            _REQUESTS,
            _REQUEST_LABELS,
        )
        self._tools = Judge(
            turn,
            "intent",
            "Label each tool: changes if its purpose is to change, book or send something; "
            "informs if it can serve to find something out.",
            _TOOLS,
            _TOOL_LABELS,
        )

    def excludes(self, spec: ToolSpec, wordings: Iterable[str]) -> Steps[bool]:
        """A tool that is not marked read-only may still only read, so it is judged as well as the request."""
        for wording in wordings:
            if (yield from self._requests.says_yes(wording, _MAY_WANT_ACTION)):
                return False
        return (yield from self._tools.says_yes(f"{spec.name}: {summary(spec)}", _IS_FOR_CHANGES))
