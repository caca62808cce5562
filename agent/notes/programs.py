"""Programs over the notes: questions on their tables, and their own code."""

from contextlib import ExitStack
from pathlib import Path

from ...core import Answer, Checked, Passage, ToolCall
from ...core.scratch import ScratchFolder
from ...retrieval import NotesIndex, tables_as_csv
from ...tools.code import CodeResult, CodeRunner
from ..checks.figures import unsupported_figures
from ..turn import Steps, Turn
from .answer import not_in_notes
from .arithmetic import Plan, citing
from .quotes import Quote, present, quotes
from .search import search
from .snippets import Snippet, runnable, snippets
from .subject import name_words

_MOST_TABLES, _SEARCHED_NOTES = 3, 3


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
    return citing(answer, [quote for path in used for quote in quotes([table_head(turn, index, path)])[:1]])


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
    cited = [Quote.whole(each) for each in whole if _overlap(each, snippet)]
    code = runnable(snippet, earlier)
    if not unsupported_figures(turn.standalone, [code, present([each.passage for each in cited])]):
        result = yield from turn.call(ToolCall(name="run_python", arguments={"code": code}))
        if result.failure:
            text = f"The code in your notes did not run:\n```\n{result.text}\n```"
            return citing(Answer(status="stopped", reason="code_failed", answer=text), cited)
        if (run := CodeResult.model_validate(result.data)).stdout.strip() or run.files:
            return citing(Answer(status="answered", answer=f"```\n{result.text}\n```"), cited)
    return citing(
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
