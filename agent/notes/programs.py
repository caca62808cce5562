"""Programs over the notes: arithmetic on their figures, questions on their tables, and their own code."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path

from ...core import Answer, Checked, Passage, ToolCall
from ...core.scratch import ScratchFolder
from ...retrieval import NotesIndex, tables_as_csv
from ...tools.code import CodeResult, CodeRunner
from ..checks.figures import in_digits, known_figures, unsupported_figures
from ..planner.program import Program
from ..turn import Steps, Turn
from .answer import not_in_notes
from .quotes import Quote, nearest_quote, present, quotes, stems_of
from .search import first_of, search
from .snippets import Snippet, runnable, snippets
from .subject import name_words

Plan = Callable[[str, CodeRunner | None], Steps[Answer]]
"""The planner, given what the request rests on and where its programs are to run."""

# Numbers that a problem may need without stating them: multiples, shares and changes of unit.
_CONSTANTS = {Decimal(n) for n in [0, 1, 2, 3, "0.5", 7, 12, 24, 52, 60, 100, 365, 1000, 1024, 3600, 10**6]}
_EVIDENCE_SHARE, _MOST_TABLES, _SEARCHED_NOTES = 0.6, 3, 3


def calculate_from(turn: Turn, passages: Sequence[Passage], plan: Plan) -> Steps[Answer | None]:
    """None unless the passages hold each figure that the program needed and the question lacks."""
    question = turn.standalone
    evidence = first_of(turn, passages, _EVIDENCE_SHARE)
    answer = yield from plan(f"From the user's notes:\n{in_digits(present(evidence))}", None)
    given, turn.standalone = turn.standalone, question
    if answer.agreement is None:
        return None
    program, stems = Program(answer.agreement.program), stems_of(f"{question} {answer.agreement.program}")
    literals = [each.replace("-", " - ") if isinstance(each, str) else str(each) for each in program.literals]
    taken = known_figures(literals, as_written=True) - _derivable(f"{question} {given}")
    holders = {figure: [q for q in quotes(evidence, 1) if figure in _derivable(q.text)] for figure in taken}
    sources = {figure: nearest_quote(stems, found) for figure, found in holders.items() if found}
    if turn.aids.figures and (unsourced := sorted(taken - sources.keys() - _CONSTANTS)):
        yield Checked("figures", False, f"no passage gives {', '.join(f'{each:f}' for each in unsourced)}")
        return None
    cited = [sources[figure] for figure in sorted(sources.keys() - _CONSTANTS or sources.keys())]
    return _citing(answer, cited)


def ask_tables(turn: Turn, index: NotesIndex, code: CodeRunner, plan: Plan) -> Steps[Answer]:
    """Programs get each table as a clean CSV file, however it was saved."""
    runner, paths = CodeRunner(code.output_folder, code.limits), (yield from _tables_meant(turn, index))
    attached = list(code.attachments.values())
    with ExitStack() as cleanup:
        cleanup.callback((scratch := ScratchFolder()).remove)
        for number, source in enumerate(dict.fromkeys([*attached, *map(Path, paths)])):
            yield Checked("subject", True, str(source))  # `forget` finds the record by this.
            sheets = tables_as_csv(source)
            for sheet, text in sheets.items():
                name = f"{source.stem}-{sheet}" if len(sheets) > 1 else source.stem
                (folder := scratch.path / str(number)).mkdir(exist_ok=True)
                (file := folder / f"{name.replace('/', '-')}.csv").write_text(text, "utf-8")
                runner.attach(file)
            if not sheets:
                runner.attach(source)
        answer = yield from plan("", runner)
    used = [path for path in paths if answer.agreement and Path(path).stem in answer.agreement.program]
    return _citing(answer, [quote for path in used for quote in quotes([table_head(turn, index, path)])[:1]])


def table_head(turn: Turn, index: NotesIndex, path: str) -> Passage:
    return index.read(path, 1, 1, context=turn.context)


def run_snippet(turn: Turn, index: NotesIndex, plan: Plan) -> Steps[Answer]:
    """The note's own code runs. Only if it must be called, or with other values, do programs build on it."""
    passages, wanted = (yield from search(turn, turn.standalone)), name_words(turn.standalone)
    found: list[tuple[Snippet, list[Snippet], list[Passage]]] = []
    for path in list(dict.fromkeys(each.path for each in passages))[:_SEARCHED_NOTES]:
        own = snippets(whole := index.passages(path, turn.context))
        found += [(snippet, own[:place], whole) for place, snippet in enumerate(own)]

    def nearness(snippet: Snippet, path: str) -> float:
        hits = (
            rank for rank, each in enumerate(passages, 2) if each.path == path and _overlap(each, snippet)
        )
        return len(wanted & name_words(snippet.code)) + 2 / next(hits, float("inf"))

    best = max(found, key=lambda each: nearness(each[0], each[2][0].path), default=None)
    if best is None or not nearness(best[0], best[2][0].path):
        return not_in_notes(passages)
    snippet, earlier, whole = best
    cited = [Quote(each, 0, len(each.text.rstrip())) for each in whole if _overlap(each, snippet)]
    code = runnable(snippet, earlier)
    if not unsupported_figures(turn.standalone, [code, present([each.passage for each in cited])]):
        result = yield from turn.call(ToolCall(name="run_python", arguments={"code": code}))
        if result.failure:
            text = f"The code in your notes did not run:\n```\n{result.text}\n```"
            return _citing(Answer(status="stopped", reason="code_failed", answer=text), cited)
        if (run := CodeResult.model_validate(result.data)).stdout.strip() or run.files:
            return _citing(Answer(status="answered", answer=f"```\n{result.text}\n```"), cited)
    return _citing(
        (yield from plan(f"Copy this code from the user's notes, and use it:\n{code}", None)), cited
    )


def _tables_meant(turn: Turn, index: NotesIndex) -> Steps[list[str]]:
    """Those that the request names, or else those of the last answer and the nearest ones."""
    tables, words = index.tables(turn.context), name_words(turn.question)
    if named := [path for path in tables if name_words(Path(path).name) <= words]:
        return named[:_MOST_TABLES]
    if len(tables) <= _MOST_TABLES:
        return tables
    earlier = [each.path for last in turn.history[-1:] for each in last.answer.citations]
    nearest = [each.path for each in (yield from search(turn, turn.question))]
    by_name = [path for path in tables if name_words(Path(path).stem) & words]
    return [path for path in dict.fromkeys([*earlier, *by_name, *nearest, *tables]) if path in tables][
        :_MOST_TABLES
    ]


def _overlap(passage: Passage, snippet: Snippet) -> bool:
    return passage.start_line <= snippet.last_line and snippet.first_line <= passage.end_line


def _citing(answer: Answer, sources: Sequence[Quote]) -> Answer:
    return answer.model_copy(update={"citations": list(dict.fromkeys(each.citation() for each in sources))})


def _derivable(text: str) -> set[Decimal]:
    """A text's figures, and each percentage as a share or a change: 10% gives 0.1, 0.9 and 1.1."""
    given = {abs(figure) for figure in known_figures([text])}
    return given | {1 + sign * share for share in given if share < 1 for sign in (1, -1)}
