"""`make` on a copy of the Makefile, with stand-ins for Pythons that install nothing."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

STAND_IN = """#!{python} -IS
import pathlib, platform, shutil, sys
sys.version_info, sys.platform, platform.machine = (3, {minor}, 0), {system!r}, lambda: "x86_64"
match sys.argv[1:]:
    case ["-c", code]:
        exec(code)
    case ["-m", "venv", *options]:
        if "--clear" in options:
            shutil.rmtree(".venv", ignore_errors=True)
        pathlib.Path(".venv/bin").mkdir(parents=True, exist_ok=True)
        for name in ("python", "pip", "surefoot"):
            if not pathlib.Path(".venv/bin", name).exists():
                shutil.copy(__file__, ".venv/bin/" + name)
    case [command, *_]:
        print("installed" if command == "-m" else command, "on 3.{minor}")
"""

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


@pytest.fixture
def project(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(Path(__file__).parents[1] / name, tmp_path)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/touch").symlink_to(shutil.which("touch"))
    return tmp_path


def stand_in(file, minor, system="linux"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(STAND_IN.format(python=sys.executable, minor=minor, system=system))
    file.chmod(0o755)


def make_chat(project, *arguments):
    command = [shutil.which("make"), "--silent", "chat", *arguments]
    return subprocess.run(command, cwd=project, env={"PATH": project / "bin"}, capture_output=True, text=True)


@pytest.mark.parametrize(
    "left", [{}, {"python": 15, "pip": 15}, {"python": 12}, {"pip": 12, "../.installed": 12}]
)
def test_a_python_that_works_is_found_whatever_an_earlier_try_left(project, left):
    stand_in(project / "bin/python3", 15)
    stand_in(project / "bin/python3.13", 13)
    for name, minor in left.items():
        stand_in(project / ".venv/bin" / name, minor)
    assert make_chat(project).stdout == "installed on 3.13\nchat on 3.13\n"
    assert make_chat(project).stdout == "chat on 3.13\n"


@pytest.mark.parametrize(
    ("minor", "system", "arguments"),
    [(15, "linux", []), (10, "linux", []), (13, "darwin", []), (15, "linux", ["PYTHON=python3"])],
)
def test_without_such_a_python_the_need_is_named_and_nothing_is_made(project, minor, system, arguments):
    stand_in(project / "bin/python3", minor, system)
    done = make_chat(project, *arguments)
    assert done.returncode != 0
    assert "Python 3.11 to 3.14" in done.stderr
    assert not (project / ".venv").exists()
