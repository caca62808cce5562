"""Fixtures that the tests of the application and of its command line share."""

import json
import os
import sys
from pathlib import Path

import pytest

from app import standins


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    for name in os.environ:
        if name.startswith("SUREFOOT_") and name not in ("SUREFOOT_HOME", "SUREFOOT_KEEP_LOADED_SECONDS"):
            monkeypatch.delenv(name)


@pytest.fixture
def loaded(monkeypatch):
    return standins.install(monkeypatch.setattr)


@pytest.fixture
def notes(tmp_path):
    folder = tmp_path / "my notes"
    folder.mkdir()
    (folder / "warmup.md").write_text("The warmup lasts 700 steps.\n")
    return folder


@pytest.fixture
def mcp_config(tmp_path):
    """An external server with one tool, `desk_pin`, which leaves its text in pinned.txt."""
    server = {
        "command": sys.executable,
        "args": [str(Path(__file__).with_name("pinboard.py"))],
        "cwd": str(tmp_path),
    }
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"desk": server}}))
    return tmp_path / "mcp.json"


def files_holding(folder, text):
    return [file for file in folder.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]
