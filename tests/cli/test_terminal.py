"""The chat in a pseudo-terminal, read back through a terminal emulator."""

import json
import os
import sys
import time
from pathlib import Path

import pexpect
import psutil
import pyte
import pytest
from app.fixtures import files_holding

from app import standins

CTRL_C, CTRL_D, UP = "\x03", "\x04", "\x1b[A"
_ROWS, _COLUMNS = 24, 100


class Terminal:
    def __init__(self, *arguments):
        self.screen = pyte.HistoryScreen(_COLUMNS, _ROWS, history=5000)
        self._stream = pyte.ByteStream(self.screen)
        variables = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "LC_ALL": "C"}
        variables |= {"COLUMNS": str(_COLUMNS), "LINES": str(_ROWS), "PYTHONSAFEPATH": "1"}
        variables |= {"PYTHONPATH": str(Path(__file__).parents[1])}
        command = [standins.__file__, *map(str, arguments)]
        self.process = pexpect.spawn(sys.executable, command, env=variables, dimensions=(_ROWS, _COLUMNS))

    @property
    def text(self):
        """All that a person could scroll back to."""
        above = ["".join(row[x].data for x in range(_COLUMNS)) for row in self.screen.history.top]
        return "\n".join(row.rstrip() for row in [*above, *self.screen.display]).rstrip()

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, self.text
            try:
                self._stream.feed(self.process.read_nonblocking(65536, 0.05))
            except pexpect.TIMEOUT:
                continue
            except pexpect.EOF:
                pytest.fail(self.text)

    def type(self, keys, until):
        """Returns once `until` has been shown and the prompt is back."""
        seen = self.text.count(until)
        self.process.send(keys)
        self.wait_until(lambda: self.text.count(until) > seen and self.text.endswith("\n>"))


@pytest.fixture
def open_chat(notes):
    opened = []

    def start(*arguments):
        opened.append(terminal := Terminal("chat", "--notes", notes, *arguments))
        terminal.wait_until(lambda: terminal.text.endswith("\n>"))
        return terminal

    yield start
    for terminal in opened:
        terminal.process.close(force=True)


def test_drafts_are_erased_and_ctrl_c_ends_only_the_turn(open_chat, notes):
    (notes / "warmup.md").write_text("A long note. " * 8 + "Warmup is [red]2 * 3 * 4[/red] \x1b[2J long.")
    chat = open_chat()
    chat.type("warmup\r", until="warmup.md:1")
    assert r"[red]2 * 3 * 4[/red] \x1b[2J" in " ".join(chat.text.split())
    assert chat.text.startswith("Surefoot")  # The screen was not cleared.

    chat.process.send("hang\r")
    chat.wait_until(lambda: rf"{standins.DRAFT} 59 \x1b[2J[red]" in chat.text)
    assert "Draft, not checked yet" in chat.text
    chat.type("\r\r" + CTRL_C, until="Stopped.")
    assert standins.DRAFT not in chat.text and "Draft" not in chat.text

    process = psutil.Process(chat.process.pid)
    helpers = set(process.children())
    chat.process.send("call run_python " + json.dumps({"code": "import time; time.sleep(600)"}) + "\r")
    chat.wait_until(lambda: "Running run_python" in chat.text and set(process.children()) > helpers)
    chat.type(CTRL_C, until="Stopped.")
    assert set(process.children(recursive=True)) == helpers

    chat.type("half a line" + CTRL_C, until="To leave")
    chat.type("recall\r", until="Earlier: ['warmup']")
    chat.process.send(CTRL_D)
    chat.process.expect(pexpect.EOF, timeout=120)
    assert chat.process.wait() == 0
    assert not any(helper.is_running() for helper in helpers)


def test_typed_lines_come_back_until_their_conversation_is_forgotten(open_chat, surefoot, home):
    open_chat().type("say zanzibar\r", until="\nzanzibar")
    open_chat("--resume").type(UP + "!\r", until="\nzanzibar!")
    surefoot("forget", surefoot("logs", "--json").json["runs"][0]["conversation_id"])
    assert files_holding(home, "zanzibar") == []


def test_tab_completes_a_command_and_its_path(open_chat, notes):
    chat = open_chat()
    for keys, completed in [("/att\t", "> /attach"), (f" {notes}/war\t", "warmup.md")]:
        chat.process.send(keys)
        chat.wait_until(lambda completed=completed: chat.text.replace("\n", "").endswith(completed))
    chat.type("\r", until="Attached: warmup.md")


def test_each_external_call_is_shown_whole_and_needs_a_yes(open_chat, mcp_config, tmp_path):
    chat = open_chat("--mcp-config", mcp_config)
    text = "word " * 60 + "\u200bthe-end"
    call = f"call desk_pin {json.dumps({'text': text})}\r"
    for typed_ahead, reply, outcome in [
        ("y\r", "\r", "Outcome denied"),
        ("", CTRL_C, "Stopped."),
        ("", "y\r", "Outcome ok"),
    ]:
        assert not (tmp_path / "pinned.txt").exists()
        chat.process.send(call + typed_ahead)
        chat.wait_until(lambda: chat.text.endswith("Allow this call? [y/N]"))
        assert r"\u200bthe-end" in chat.text.rpartition("these arguments:")[2]
        chat.type(reply, until=outcome)
    assert (tmp_path / "pinned.txt").read_text(encoding="utf-8") == text
