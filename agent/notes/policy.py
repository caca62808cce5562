"""What the notes assistant does with one request."""

from ...core import Answer, Citation, ToolCall, Toolset
from ...retrieval import NotesIndex
from ...tools.calculator import calculate
from ...tools.code import CodeRunner
from ...tools.notes import SearchResult, notes_tools
from ..loop import ToolLoop
from ..turn import Steps, Turn


class NotesPolicy:
    def __init__(self, index: NotesIndex, code: CodeRunner | None = None) -> None:
        self.tools: list[Toolset] = [notes_tools(index), calculate, *([code] if code else [])]

    def __call__(self, turn: Turn) -> Steps[Answer]:
        result = yield from turn.call(
            ToolCall(name="search_notes", arguments={"query": turn.question, "k": 2})
        )
        passages = SearchResult.model_validate(result.data).passages
        answer = yield from ToolLoop()(turn, hidden=[spec.name for spec in turn.tools.list_tools()])
        citations = [Citation(quote=p.text, **p.model_dump(exclude={"text"})) for p in passages]
        return answer.model_copy(update={"citations": citations})
