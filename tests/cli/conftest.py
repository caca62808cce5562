import io
import json
import sys
from typing import NamedTuple

import pytest
from app.fixtures import loaded, mcp_config, no_outside_settings, notes

from surefoot.cli.main import run

__all__ = ["loaded", "mcp_config", "no_outside_settings", "notes"]


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def surefoot(loaded, capsys, monkeypatch):
    """The real command line in this process, on the scripted model."""

    def command(*arguments, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        return Outcome(run([str(argument) for argument in arguments]), *capsys.readouterr())

    return command
