"""What the model is shown: the examples, the tools, the conversation, and what earlier programs found."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...core import AssistantMessage, Message, Model, Request, SystemMessage, ToolCall, ToolSpec, UserMessage
from ..checks.changes import as_code
from ..conversation import Exchange
from ..turn import Outcome
from ..window import EARLIER_TURNS_CUT, Prompt, brief, clip
from .examples import EARLIER, KNOWN, LAST, Example, program
from .functions import LATER_MARK, listing, value_of
from .program import Program
from .rehearsal import Rehearsal, Stage
from .survey import outline

PROGRAM_TOKENS = 500

_EARLIER_TURNS, _ANSWER_CHARS = 2, 400
_READ_CHARS, _ERROR_CHARS = 400, 300
_SHOWN_TEXTS = 3
_START_TOKENS = 32  # for the words that a reply is made to begin with
_PREVIEW_BYTES, _PREVIEW_LINES = 300, 3


@dataclass(frozen=True)
class Brief:
    instructions: str
    examples: Sequence[Example]
    tools: Mapping[str, ToolSpec]
    history: Sequence[Exchange]
    request: str
    background: str = ""
    """What the request may rest on, such as passages or the first lines of a file."""
    manner: str = ""
    """Instructions that hold for a reply in words too."""
    lasting: bool = False
    has_fixed_tools: bool = False
    """The examples use the same tools, which are listed once, before them."""
    first_code: str = ""
    """What each program is made to begin with."""

    def prompt(self, model: Model, findings: str = "", repair: tuple[Program, str] | None = None) -> Prompt:
        """In a small window the last examples go first, and then the earlier turns."""
        room = model.context_window - min(PROGRAM_TOKENS, model.context_window // 4) - _START_TOKENS
        instructions = f"{self.instructions}\n\n{self._tools}" if self.has_fixed_tools else self.instructions
        further = [program(repair[0].code), repair[1]] if repair else []
        fixed: list[Message] = []
        current: list[Message] = []
        sizes = [(count, _EARLIER_TURNS) for count in range(len(self.examples), 0, -1)]
        for examples, turns in [*sizes, *((1, turns) for turns in reversed(range(_EARLIER_TURNS))), (0, 0)]:
            fixed = [
                SystemMessage(instructions),
                *(m for each in self.examples[:examples] for m in _turns(each)),
            ]
            current = _turns([self._ask(turns, clip(findings, room // 2)), *further])
            if model.count_tokens(Request([*fixed, *current])) <= room:
                break
        return Prompt(fixed, current, lasting=self.lasting)

    @property
    def given(self) -> str:
        """All that the user has said or been told, which a program may take values from."""
        earlier = [f"{each.question}\n{each.answer.answer}" for each in self.history[-_EARLIER_TURNS:]]
        return "\n".join([*earlier, self.background, self.request])

    @property
    def _tools(self) -> str:
        return f"Tools:\n{listing(self.tools) or 'None. Use plain Python.'}"

    def _ask(self, turns: int, findings: str) -> str:
        """Earlier turns are told, and not shown as turns, or the model would answer in words as they do."""
        shown = self.history[max(len(self.history) - turns, 0) :]
        earlier = [EARLIER_TURNS_CUT] if len(shown) < len(self.history) else []
        # Beside a file, "plot that" needs the last program. Elsewhere its figures only mislead.
        earlier += [
            _recalled(each, each is shown[-1], each is shown[-1] and bool(self.background)) for each in shown
        ]
        parts = [
            "" if self.has_fixed_tools else self._tools,
            "\n".join([EARLIER, *earlier]) if earlier else "",
            self.background,
            findings,
            f"Request: {self.request}",
        ]
        return "\n\n".join(filter(None, parts))


def findings(stage: Stage, survey: Sequence[Outcome], runs: Sequence[Rehearsal], request: str) -> str:
    """Other programs are left out, since the next ones would copy them and so agree."""
    reads = [each for run in runs for each in run.calls if each[0] not in run.made and not each[1].failure]
    surveyed = {call.name for call, _ in survey}
    # One result of each further tool.
    others = {call.name: (call, result) for call, result in reversed(reads) if call.name not in surveyed}
    parts = {
        KNOWN: [
            f"# {told(stage, each, keeps_prose=bool(runs))}" for each in [*survey, *reversed(others.values())]
        ],
        "These calls have been made already:": [told(stage, each) for each in stage.changes],
        "If you need such a text, use exactly this one:": _composed(stage, runs, request),
    }
    return "\n".join("\n".join([title, *lines]) for title, lines in parts.items() if lines)


def complaint(error: str) -> str:
    """Of a traceback, the line that failed and why."""
    lines = [
        line.strip() for line in error.split("\n") if line.strip(" ^~") and not line.startswith("  File")
    ]
    return "\n".join(
        ["That did not work.", *(brief(line, _ERROR_CHARS) for line in lines[-2:]), "Correct the program."]
    )


def _turns(texts: Sequence[str]) -> list[Message]:
    return [AssistantMessage(text) if place % 2 else UserMessage(text) for place, text in enumerate(texts)]


def _composed(stage: Stage, runs: Sequence[Rehearsal], request: str) -> list[str]:
    """Text that the model must compose, such as a message or a formula, is seldom written the same way twice."""
    sound = [run for run in runs if not run.error]
    if len({tuple(call.name for call in run.held) for run in sound}) != 1:
        return []
    given = "\n".join([request, *(result.text for _, result in stage.reads)])
    texts = [value for call in sound[0].held for value in call.arguments.values() if isinstance(value, str)]
    return [repr(text) for text in dict.fromkeys(texts) if text not in given and not LATER_MARK.search(text)][
        :_SHOWN_TEXTS
    ]


def _recalled(exchange: Exchange, is_last: bool, with_program: bool) -> str:
    question, agreement = clip(exchange.question, _ANSWER_CHARS), exchange.answer.agreement
    code = f"Program:\n{clip(agreement.program, 2 * _ANSWER_CHARS)}\n" if agreement and with_program else ""
    return f"User: {question}\n{code}{LAST if is_last else 'Answer:'} {clip(exchange.answer.answer, _ANSWER_CHARS)}"


def told(stage: Stage, outcome: Outcome, keeps_prose: bool = True) -> str:
    call, result = outcome
    name, spec = next((name, spec) for name, spec in stage.tools.items() if spec.name == call.name)
    written = (
        f"{name}({brief(repr(*call.arguments.values()), _READ_CHARS)})"
        if _takes_one(spec, call)
        else as_code(call)
    )
    if result.failure:
        return f"{written} failed: {brief(result.text, _READ_CHARS)}"
    value = outline(value_of(spec, result), keeps_prose)
    return f"{written} gave {brief(repr(value).replace('Ellipsis', '...'), _READ_CHARS)}"


def _takes_one(spec: ToolSpec, call: ToolCall) -> bool:
    return len(call.arguments) == 1 == len(spec.input_schema.get("properties", ()))


def file_previews(attachments: Mapping[str, Path]) -> str:
    return "\n\n".join(_preview(name, file) for name, file in attachments.items())


def _preview(name: str, file: Path) -> str:
    head = b""
    with suppress(OSError), file.open("rb") as content:  # The code runner reports it.
        head = content.read(_PREVIEW_BYTES)
    lines = head.decode("utf-8-sig", errors="replace").splitlines()[:_PREVIEW_LINES]
    return (
        "\n".join([f"File {name} begins:", *lines, "..."])
        if lines and b"\0" not in head
        else f"File {name} is there."
    )
