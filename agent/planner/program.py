"""A program's text. It is parsed here, and only ever run in the sandbox."""

import ast
import re
import sys
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from ...core import Reply

_FENCED = re.compile(r"^```\w*\n(.*?)(?:^```|\Z)", re.DOTALL | re.MULTILINE)
_PROSE_WORDS = 4


@dataclass(frozen=True)
class Program:
    code: str

    @staticmethod
    def of(reply: Reply, tools: Collection[str]) -> "Program":
        """Empty if the reply holds no whole one. A tool that it defines or imports gives way to the real one."""
        block = None if reply.cut_off else _FENCED.search(reply.text)
        program = Program(block[1].strip() if block else "")
        lines = program.code.split("\n")
        for node in reversed(program.tree.body):
            names = (
                [each.name for each in node.names] if isinstance(node, ast.Import | ast.ImportFrom) else []
            )
            if any(name in tools for name in ([node.name] if isinstance(node, ast.FunctionDef) else names)):
                del lines[node.lineno - 1 : node.end_lineno]
        return Program("\n".join(lines).strip())._unshadowed(tools).with_imports()

    def with_imports(self) -> "Program":
        return Program("\n".join([*(f"import {name}" for name in self._unimported()), self.code]))

    def _unshadowed(self, tools: Collection[str]) -> "Program":
        """After `info = info(path)` the tool would be gone, so the variable gets another name."""
        nodes = list(ast.walk(tree := Program(self.code).tree))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        variables = [
            node for node in nodes if isinstance(node, ast.Name) and node.id in tools and node not in called
        ]
        if not (assigned := {node.id for node in variables if isinstance(node.ctx, ast.Store)}):
            return self
        for node in variables:
            node.id += "_" * (node.id in assigned)
        return Program(ast.unparse(tree))

    def _unimported(self) -> list[str]:
        """Modules of the standard library that it uses, and forgot."""
        nodes = list(ast.walk(self.tree))
        used = {getattr(node.value, "id", "") for node in nodes if isinstance(node, ast.Attribute)}
        bound = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        bound |= {getattr(node, "name", None) or getattr(node, "arg", "") for node in nodes}
        return sorted((used & sys.stdlib_module_names) - bound)

    @cached_property
    def names(self) -> set[str]:
        return {node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name)}

    @property
    def only_prints(self) -> bool:
        """It calls nothing else and works nothing out, so all that it says is the model's own word."""
        works = (ast.BinOp, ast.Compare, ast.AugAssign, ast.For, ast.While, ast.Attribute, ast.Subscript)
        nodes = list(ast.walk(self.tree))
        calls = {getattr(node.func, "id", "") for node in nodes if isinstance(node, ast.Call)}
        return calls <= {"print"} and not any(isinstance(node, works) for node in nodes)

    @cached_property
    def literals(self) -> list[object]:
        return [node.value for node in ast.walk(self.tree) if isinstance(node, ast.Constant)]

    @cached_property
    def wording(self) -> str:
        """The text that the model wrote around the values."""
        nodes = list(ast.walk(self.tree))
        formats = {node.format_spec for node in nodes if isinstance(node, ast.FormattedValue)}
        strings = [node for node in nodes if isinstance(node, ast.JoinedStr) and node not in formats]
        parts = [part for node in strings for part in node.values]
        fixed = [str(part.value) for part in parts if isinstance(part, ast.Constant)]
        labels = [each for each in self.literals if isinstance(each, str) and " " in each]
        return "\n".join([*fixed, *labels, *self._printed()])

    def _printed(self) -> list[str]:
        """The strings that stand beside a value in a `print`."""
        prints = [
            n for n in ast.walk(self.tree) if isinstance(n, ast.Call) and getattr(n.func, "id", "") == "print"
        ]
        constants = [each.value for node in prints for each in node.args if isinstance(each, ast.Constant)]
        return [each for each in constants if isinstance(each, str)]

    @cached_property
    def tree(self) -> ast.Module:
        try:
            with warnings.catch_warnings(action="ignore"):  # about odd escapes
                return ast.parse(self.code)
        except (SyntaxError, ValueError, RecursionError, MemoryError):  # The sandbox reports it.
            return ast.Module([], [])


def is_prose(value: object) -> bool:
    return isinstance(value, str) and len(value.split()) >= _PROSE_WORDS
