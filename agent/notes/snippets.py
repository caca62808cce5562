"""Finding the Python in a note, fenced or not. It is parsed here, and only ever run in the sandbox."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import dedent

from ...core import Passage
from ..planner.program import Program

_CONTINUES = re.compile(r"\s|$|[)\]}]|(?:else|elif|except|finally)\b")
_CUSTOMARY = {"np": "numpy", "pd": "pandas", "plt": "matplotlib.pyplot"}
_LONGEST_STATEMENT = 300


@dataclass(frozen=True)
class Snippet:
    first_line: int
    last_line: int
    code: str


def snippets(passages: Sequence[Passage]) -> list[Snippet]:
    """The runs of statements in one whole note. Prose does not parse, or parses as a mere name."""
    text, line = "", 1
    for passage in passages:
        text += "\n" * (passage.start_line - line) + passage.text
        line = passage.start_line + passage.text.count("\n")
    lines, spans = text.split("\n"), []
    for start, end in _statements(lines):
        if spans and all(each.strip()[:2] in ("", "# ") for each in lines[spans[-1][1] : start]):
            start = spans.pop()[0]
        spans.append((start, end))
    return [Snippet(start + 1, end, dedent("\n".join(lines[start:end])).strip()) for start, end in spans]


def runnable(snippet: Snippet, earlier: Sequence[Snippet]) -> str:
    """With what it needs of the note's earlier code, and with bare expressions printed as a prompt would."""
    program = Program(snippet.code)
    body, needed = [_printing(node) for node in program.tree.body], program.names - _bound(program.tree)
    for node in reversed([node for each in earlier for node in Program(each.code).tree.body]):
        if needed & (given := _bound(node, at_top=True)):
            body.insert(0, code := ast.unparse(node))
            needed = (needed | Program(code).names) - given - _bound(node)
    imports = [f"import {module} as {name}" for name, module in _CUSTOMARY.items() if name in needed]
    return Program("\n".join([*imports, *body])).with_imports().code


def _statements(lines: Sequence[str]) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(lines):
        margin = len(lines[start]) - len(lines[start].lstrip())
        end, last = start + 1, min(len(lines), start + _LONGEST_STATEMENT) if lines[start].strip() else 0
        while (
            end < last
            and not lines[end][:margin].strip()
            and (_CONTINUES.match(lines[end][margin:]) or lines[end - 1].lstrip().startswith("@"))
        ):
            end += 1
        body = Program(dedent("\n".join(lines[start:end]))).tree.body
        is_code = body and not all(_is_mere_words(node) for node in body)
        if is_code:
            yield start, end
        start = end if is_code else start + 1


def _is_mere_words(node: ast.stmt) -> bool:
    if isinstance(node, ast.AnnAssign):  # "Note: this"
        return node.value is None
    return isinstance(node, ast.Expr) and not any(
        isinstance(each, ast.Call | ast.Attribute) for each in ast.walk(node)
    )


def _printing(node: ast.stmt) -> str:
    is_print = isinstance(node, ast.Expr) and ast.unparse(node).startswith(("print(", "plt."))
    return (
        f"sys.displayhook({ast.unparse(node)})"
        if isinstance(node, ast.Expr) and not is_print
        else ast.unparse(node)
    )


def _bound(tree: ast.AST, at_top: bool = False) -> set[str]:
    if at_top and isinstance(tree, ast.FunctionDef | ast.ClassDef):
        return {tree.name}
    nodes = list(ast.walk(tree))
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    names |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    names |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    return names | {
        (node.asname or node.name).partition(".")[0] for node in nodes if isinstance(node, ast.alias)
    }
