"""Runs code as a script that prints its last bare expression, with tracebacks of that code alone."""

import ast
import builtins
import errno
import linecache
import site
import sys
import traceback
import types
from collections.abc import Callable, Mapping

from .plots import Plots

_FILENAME = "<code>"


class _InputRequested(BaseException):
    """Not an `Exception`, so a loop that asks again after any error still ends."""


def run_script(code: str, functions: Mapping[str, object], report_limit: Callable[[str], object]) -> int:
    """Returns the exit code."""
    plots = Plots()
    sys.meta_path.insert(0, plots)
    sys.argv = [_FILENAME]
    site.setquit()
    for name, function in {**functions, "input": _refuse_input}.items():
        setattr(builtins, name, function)
    try:
        try:
            _execute(code)
        except SystemExit as request:
            if request.code not in (0, None):
                raise
        plots.save_open_figures()
    except SystemExit:
        raise
    except BaseException as error:
        if isinstance(error, MemoryError):  # make room to report it
            vars(sys.modules["__main__"]).clear()
            traceback.clear_frames(error.__traceback__)
        if limit := _limit_behind(error):
            report_limit(limit)
        if not isinstance(error, _InputRequested):
            _print_traceback(error)
        return 1
    return 0


def _execute(code: str) -> None:
    linecache.cache[_FILENAME] = (len(code), None, [f"{line}\n" for line in code.split("\n")], _FILENAME)
    module = sys.modules["__main__"] = types.ModuleType("__main__")  # pickle looks classes up there
    tree = ast.parse(code, _FILENAME)
    last = tree.body[-1] if tree.body else None
    if isinstance(last, ast.Expr):
        tree.body.pop()
    exec(compile(tree, _FILENAME, "exec"), vars(module))
    if isinstance(last, ast.Expr):
        value = eval(compile(ast.Expression(last.value), _FILENAME, "eval"), vars(module))
        if value is not None:
            print(value)


def _refuse_input(prompt: object = "", /) -> str:
    raise _InputRequested


def _limit_behind(error: BaseException) -> str | None:
    number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or number == errno.ENOMEM:
        return "memory"
    if number in (errno.EFBIG, errno.ENOSPC):
        return "disk"
    return "input" if isinstance(error, _InputRequested) else None


def _print_traceback(error: BaseException) -> None:
    report = traceback.TracebackException.from_exception(error)
    pending = [report]
    while pending:
        part = pending.pop()
        part.stack[:] = [frame for frame in part.stack if frame.filename == _FILENAME]
        linked = [part.__cause__, part.__context__, *(part.exceptions or [])]
        pending += [other for other in linked if other is not None]
    print("".join(report.format()), end="", file=sys.__stderr__)
