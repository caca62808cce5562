"""A look at the data before planning. A small model that has seen real records misreads far fewer tools."""

import re
from collections.abc import Iterator
from math import inf
from typing import Any

from ...core import Request, SystemMessage, ToolCall, ToolSpec, UserMessage
from ..turn import Outcome, Steps, Turn
from ..window import Prompt, clip, worked
from .functions import fault_in, returned_schema, value_of
from .program import is_prose
from .rehearsal import Stage

_NAMING = [
    SystemMessage("Copy the ids, names and particular things that the request is about. Put ; between them."),
    *worked(
        [
            ("how much more are Mina's lessons worth than U9's", "Mina; U9"),
            ("if the big drum is free for 3 days, lend it out", "big drum"),
            ("go from stop K-52 to the next stop, then to its depot, and tell me the driver", "K-52"),
            ("which pupil has had the most lessons?", "none"),
            ("is my tax return in docs/2019 or in old.zip", "tax return; docs/2019; old.zip"),
            ("I think ticket 7731 is late, by how many hours?", "7731"),
        ]
    ),
]
_MOST_THINGS, _MOST_TRIED, _MOST_FOUND = 3, 16, 7
_TAKERS_OF_A_THING = 2
_REQUEST_CHARS, _NAMING_TOKENS, _SHOWN_ITEMS, _LONGEST_WORD = 600, 24, 4, 80


def _words(text: str) -> list[str]:
    """An ending after an apostrophe is no part of an id, as in "K-52's depot"."""
    return re.sub(r"(?<=\d)['\u2019]\w*", "", text).split()


class Survey:
    """Tries what a request names on the reads that take one id or name, and follows the ids that they give."""

    def __init__(self, turn: Turn, stage: Stage) -> None:
        self._turn, self._stage = turn, stage
        # The model has not chosen these calls, so none goes to a tool that is said to reach the outside world.
        self._reads = {
            spec.name: spec
            for spec in stage.tools.values()
            if spec.is_known_read_only and not spec.is_marked_open_world
        }
        self.found: list[Outcome] = []
        self.things: dict[str, list[Outcome]] = {}
        """Those that a tool knows."""
        self.unknown: list[str] = []
        """Ids that none knows."""

    def look(self, request: str) -> Steps[None]:
        if not any(_gives_structure(spec) for spec in self._reads.values()):
            return
        prompt = Prompt(_NAMING, [UserMessage(clip(request, _REQUEST_CHARS))], lasting=True)
        reply = yield from self._turn.generate(
            "things", prompt, Request(stop=("\n",), max_tokens=_NAMING_TOKENS)
        )
        things = [
            thing.strip() for thing in reply.text.split(";") if thing.strip().lower() in request.lower()
        ]
        words = [word.strip("\"'()?!.,:;") for word in _words(request)]
        codes = [word for word in words if any(map(str.isdigit, word)) and word[0].isalpha()]
        things += [code for code in codes if code not in reply.text]  # In a long request it passes over ids.
        for thing in list(dict.fromkeys(filter(None, things)))[:_MOST_THINGS]:
            for spelling in dict.fromkeys([thing, *_words(thing)[:-3:-1]]):
                if takers := (yield from self.takers_of(spelling, _TAKERS_OF_A_THING)):
                    self.found += takers
                    self.things[spelling] = takers
                    break
        known = " ".join(
            [*self.things, *(result.text for _, result in self._stage.reads if not result.failure)]
        )
        self.unknown = [code for code in codes if code in things and code not in known]
        if not self.found:
            listers = (
                spec
                for spec in self._reads.values()
                if not _required(spec) and returned_schema(spec).get("type") == "array"
            )
            while not self.found and (spec := next(listers, None)):
                self.found += filter(None, [(yield from self._read(spec, {}))])
        for outcome in self.found:  # which grows meanwhile
            if len(self.found) < _MOST_FOUND:
                yield from self._follow(outcome)

    def takers_of(self, value: Any, most: int = 1, for_record: bool = False) -> Steps[list[Outcome]]:
        """The first reads that find something for this value."""
        found: list[Outcome] = []
        for spec, name in sorted(self._lookups(), key=lambda each: self._order(each[0]))[:_MOST_TRIED]:
            if len(found) < most and (_gives_record(spec) or not for_record):
                found += filter(None, [(yield from self._read(spec, {name: value}))])
        return found

    def _order(self, spec: ToolSpec) -> tuple[float, bool]:
        """First those whose noun the request uses, as it comes to them, and then those that give a record."""
        place = self._turn.standalone.casefold().find(
            spec.name.casefold().partition("_")[2].replace("_", " ")
        )
        return place if place > 0 else inf, not _gives_record(spec)

    def _follow(self, outcome: Outcome) -> Steps[None]:
        value = value_of(self._reads[outcome[0].name], outcome[1])
        value = value[0] if (is_listed := isinstance(value, list)) else value
        onward = []
        if isinstance(value, dict):
            shown = {call.name for call, _ in self.found}
            for spec, name in self._lookups():
                if name in value and _gives_record(spec) and spec.name not in shown:
                    onward.append((yield from self._read(spec, {name: value[name]})))
        elif (isinstance(value, str) and not is_prose(value)) or (is_listed and type(value) is int):
            onward += yield from self.takers_of(value, for_record=True)
        self.found += [each for each in onward if each and each not in self.found][
            : max(_MOST_FOUND - len(self.found), 0)
        ]

    def _lookups(self) -> Iterator[tuple[ToolSpec, str]]:
        for spec in self._reads.values():
            if len(names := _required(spec) or list(spec.input_schema.get("properties", ()))) == 1:
                yield spec, names[0]

    def _read(self, spec: ToolSpec, arguments: dict[str, Any]) -> Steps[Outcome | None]:
        if (arguments := _typed(spec, arguments)) is None:
            return None
        outcome = yield from self._stage.read(ToolCall(name=spec.name, arguments=arguments), 0)
        is_empty = outcome[1].failure or value_of(spec, outcome[1]) in ([], {}, "", None)
        return (
            None if is_empty or self._stage.is_text(outcome) else outcome
        )  # A search finds text for anything.


def _typed(spec: ToolSpec, arguments: dict[str, Any]) -> Any:
    """As given or as whole numbers, whichever the tool takes. None if it takes neither."""
    numeric = {name: int(value) if str(value).isdecimal() else value for name, value in arguments.items()}
    return next((each for each in (arguments, numeric) if not fault_in(spec, each)), None)


def _required(spec: ToolSpec) -> list[str]:
    return spec.input_schema.get("required", [])


def _gives_record(spec: ToolSpec) -> bool:
    returned = returned_schema(spec)
    return any(
        each.get("type") == "object" or "$ref" in each for each in [returned, *returned.get("anyOf", ())]
    )


def _gives_structure(spec: ToolSpec) -> bool:
    """A plain number or text holds no surprise."""
    return returned_schema(spec).get("type") not in ("string", "integer", "number", "boolean")


def outline(value: Any, keeps_prose: bool) -> Any:
    """A value's shape, ids and figures. Prose could hold an order, so the first programs do not see it."""
    if isinstance(value, dict):
        return {outline(name, keeps_prose): outline(item, keeps_prose) for name, item in value.items()}
    if isinstance(value, list):
        count = 1 if value and isinstance(value[0], dict | list) else _SHOWN_ITEMS
        return [*(outline(item, keeps_prose) for item in value[:count]), *([...] if value[count:] else [])]
    return value if keeps_prose or not (is_prose(value) or len(str(value)) > _LONGEST_WORD) else ...
