import io

import pytest

from surefoot.cli.answer_views import show_call
from surefoot.cli.screen import Screen
from surefoot.core import ToolCall


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    "code", ["first = 1\nprint(first)", "def f():\n\treturn 1\n\nprint(f())\n", "print(1)"]
)
def test_code_is_shown_on_a_terminal_to_its_last_line(code):
    terminal = Terminal()
    show_call(Screen(terminal), ToolCall(name="run_python", arguments={"code": code}))
    assert "print" in terminal.getvalue().splitlines()[-1]
