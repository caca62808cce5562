import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import psutil
import pytest

from surefoot.core import CallContext, Cancelled, SurefootError
from surefoot.tools.code import CodeRunner, Limits, confinement_status

MIB = 2**20
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="measured through /proc")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Where runs make their folders. Every test must leave it empty."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert list(folder.iterdir()) == []


@pytest.fixture
def runner(tmp_path):
    return CodeRunner(tmp_path / "out")


def run(runner, code, context=None):
    return runner.call_tool("run_python", {"code": code}, context)


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("x = 6\nx * 7", "42"),
        ("print('café')", "café"),
        ("```python\nprint(1)\n```", "1"),
        ("    x = 2\r\n    print(x)\r\n", "2"),
        ("%matplotlib inline\n3", "3"),
        ("if __name__ == '__main__':\n    print('main')\n    exit()", "main"),
        ("import pickle\nclass A: n = 4\npickle.loads(pickle.dumps(A())).n", "4"),
        ("import asyncio\nasyncio.run(asyncio.to_thread(len, 'ab'))", "2"),
        ("import sqlite3\nsqlite3.connect('../home/d').execute('create table t(x)').rowcount", "-1"),
        ("import tempfile\ntempfile.TemporaryFile().write(b'abc')", "3"),
        ("import hashlib, mimetypes, ssl, uuid\nmimetypes.guess_type('a.png')[0]", "image/png"),
    ],
)
def test_ordinary_code_runs(runner, code, text):
    result = run(runner, code)
    assert (result.text, result.failure) == (text, None)
    assert not runner.output_folder.exists()


def test_a_numpy_experiment_runs(runner):
    result = run(
        runner,
        "import numpy as np\n"
        "x = np.random.default_rng(0).normal(size=(500, 2))\n"
        "np.linalg.lstsq(x, x @ [2.0, -3.0])[0].round(6)",
    )
    assert result.data == {"stdout": "[ 2. -3.]\n", "stderr": "", "exit_code": 0, "files": [], "limit": None}
    jsonschema.validate(result.data, runner.list_tools()[0].output_schema)


def test_each_call_starts_fresh(runner):
    assert "Use print()" in run(runner, "x = 1").text
    run(runner, "open('left', 'w').close()")
    assert run(runner, "import os\nos.listdir()").text == "[]"
    assert "starts fresh" in run(runner, "x").text


def test_a_traceback_shows_only_the_users_code(runner):
    code = "import json\nprint('before')\ntry:\n    json.loads('{')\nexcept ValueError:\n    1 / 0"
    result = run(runner, code)
    assert (result.failure, result.data["exit_code"], result.data["stdout"]) == ("failed", 1, "before\n")
    assert "line 6" in result.text and "1 / 0" in result.text and "ZeroDivisionError" in result.text
    assert ".py" not in result.text


@pytest.mark.parametrize(
    ("code", "failure", "hint"),
    [
        ("print(1", "failed", "SyntaxError"),
        ("raise SystemExit(3)", "failed", "Exit code 3"),
        ("import os\nos.abort()", "failed", "Exit code -6"),
        ("import no_such_module", "failed", "Nothing can be installed"),
        (" \n", "invalid_arguments", "empty"),
        pytest.param("#" * 300_000, "limit", "longer than", id="oversized"),
    ],
)
def test_failures_say_what_happened(runner, code, failure, hint):
    result = run(runner, code)
    assert result.failure == failure and hint in result.text


def test_long_output_is_cut_for_the_model_and_whole_for_programs(runner):
    result = run(runner, "for i in range(10_000): print(i)")
    assert len(result.text) < 2100 and "characters cut" in result.text and result.text.endswith("9999")
    assert len(result.data["stdout"].splitlines()) == 10_000


def test_written_files_come_back_in_a_fresh_folder(runner):
    code = (
        "import os\nos.mkdir('sub')\nopen('sub/a.txt', 'w').write('hi')\n"
        "os.close(os.open(b'\\x1b[2J\\n', os.O_CREAT, 0))"
    )
    first, second = (runner.run_python(code).files for _ in range(2))
    assert [Path(file).name for file in first] == ["%1B[2J%0A", "a.txt"]
    assert Path(first[1]).read_text() == "hi" and Path(first[1]).is_relative_to(runner.output_folder)
    assert not set(first) & set(second)


def test_each_figure_comes_back_once(runner):
    result = run(
        runner,
        "import matplotlib\nmatplotlib.use('Agg')\nimport matplotlib.pyplot as plt\n"
        "plt.plot([1, 2]); plt.show()\n"
        "plt.plot([2, 1]); plt.savefig('loss.png'); plt.show()\n"
        "_ = plt.plot([3, 3])",
    )
    assert result.text == "Saved: figure_1.png, figure_2.png, loss.png"
    assert all(Path(file).read_bytes().startswith(b"\x89PNG") for file in result.data["files"])


def test_saving_after_showing_is_not_blank(runner):
    code = "import matplotlib.pyplot as plt\nplt.title('Loss')\nplt.show()\nplt.savefig('late.svg')"
    assert "Loss" in Path(runner.run_python(code).files[-1]).read_text()


def test_the_font_list_is_there_before_matplotlib_is_imported(runner):
    assert "fontlist" in run(runner, "import os  # no matplotlib yet\nos.listdir(os.environ['HOME'])").text


def test_attachments_are_copies_that_come_back_only_if_changed(runner, tmp_path):
    source = tmp_path / "data.csv"
    source.write_text("1,2")
    assert runner.attach(source) == runner.attach(source) == "data.csv"
    assert run(runner, "open('data.csv').read()").text == "1,2"
    (changed,) = runner.run_python("open('data.csv', 'w').write('3,4')").files
    assert (Path(changed).read_text(), source.read_text()) == ("3,4", "1,2")
    assert "Attached files: data.csv" in run(runner, "open('input.csv')").text
    runner.detach_all()
    assert runner.attachments == {} and run(runner, "open('data.csv')").failure == "failed"


def test_attachments_hide_neither_each_other_nor_a_library(runner, tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "random.py").write_text(f"origin = {folder!r}")
    assert [runner.attach(tmp_path / folder / "random.py") for folder in "ab"] == ["random.py", "random_2.py"]
    assert run(runner, "import random, random_2\nrandom.choice(random_2.origin)").text == "b"


def test_what_cannot_be_attached_is_refused_with_its_cause(tmp_path):
    runner = CodeRunner(tmp_path / "out", Limits(disk_bytes=MIB))
    (tmp_path / "big").write_bytes(bytes(2 * MIB))
    os.mkfifo(tmp_path / "pipe")
    for name, cause in {"gone": "no such", "scratch": "regular", "pipe": "regular", "big": "larger"}.items():
        with pytest.raises(SurefootError, match=cause):
            runner.attach(tmp_path / name)


def test_a_deleted_attachment_is_reported_once(runner, tmp_path):
    (tmp_path / "data.csv").touch()
    runner.attach(tmp_path / "data.csv")
    (tmp_path / "data.csv").unlink()
    assert "data.csv: there is no such file" in run(runner, "1").text
    assert run(runner, "1").text == "1"


KEEP_UNLINKED = "import tempfile, time\nheld = [tempfile.TemporaryFile() for _ in range(8)]\n"
KEEP_MAPPED = """
import ctypes, tempfile, time
for _ in range(8):
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(bytes(2**20))
        ctypes.CDLL(None).mmap(None, 4096, 1, 2, file.fileno(), 0)
time.sleep(60)
"""


@pytest.mark.parametrize(
    ("limit", "code"),
    [
        ("time", "while True: pass"),
        ("time", "import os, time\nos.closerange(0, 1000)\ntime.sleep(60)"),
        ("output", "while True: print('x' * 100)"),
        ("output", "import sys\nwhile True: sys.stderr.write('x' * 100)"),
        ("memory", "x = []\nwhile True: x.append(bytearray(2**20))"),
        ("memory", "x = None\nwhile True: x = [x, 1]"),
        ("disk", "f = open('big', 'wb')\nwhile True: f.write(bytes(2**20))"),
        ("disk", "for i in range(10**9): open(str(i), 'wb').write(bytes(2**20))"),
        ("disk", "for i in range(10**9): open(f'../home/{i}', 'w').close()"),
        ("disk", "import os\nfor _ in range(1500): os.mkdir('d'); os.chdir('d')"),
        pytest.param(
            "disk", KEEP_UNLINKED + "for f in held: f.write(bytes(2**20))\ntime.sleep(60)", marks=linux_only
        ),
        pytest.param("disk", KEEP_MAPPED, marks=linux_only),
        ("threads", "import threading as t\nfor _ in range(9): t.Thread(target=t.Event().wait).start()"),
        ("input", "while True:\n    try: input('n? ')\n    except Exception: pass"),
    ],
)
def test_runaway_code_ends_at_a_named_limit(tmp_path, limit, code):
    seconds = 1.5 if limit == "time" else 30
    runner = CodeRunner(tmp_path / "out", Limits(seconds, 128 * MIB, 4 * MIB, threads=8))
    result = run(runner, f"print('started')\n{code}")
    assert (result.failure, result.data["limit"], result.data["files"]) == ("limit", limit, [])
    assert result.data["stdout"].startswith("started") and result.data["exit_code"] != 0
    assert limit in result.text and len(result.text) < 3200
    assert run(runner, "1 + 1").text == "2"


def test_files_cannot_hide_in_a_folder_that_cannot_be_listed(tmp_path):
    code = "import os\nos.mkdir('d', 0o300)\nfor i in range(8): open(f'd/{i}', 'wb').write(bytes(2**20))"
    assert CodeRunner(tmp_path / "out", Limits(disk_bytes=4 * MIB)).run_python(code).limit == "disk"


def test_concurrent_calls_stay_apart_and_leak_nothing(runner):
    me = psutil.Process()
    descriptors, children = me.num_fds(), me.children()
    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(runner.run_python, [f"open('n', 'w').write('{n}')\n{n}" for n in range(16)]))
    assert [(r.stdout, Path(r.files[0]).read_text()) for r in results] == [
        (f"{n}\n", str(n)) for n in range(16)
    ]
    assert me.num_fds() <= descriptors and set(me.children()) <= set(children)


SPIN = (
    "import os\nopen('pid.tmp', 'w').write(str(os.getpid()))\nos.rename('pid.tmp', 'pid')\nwhile True: pass"
)


def running_child(scratch):
    return psutil.Process(int(wait_for(lambda: list(scratch.glob("*/work/pid")))[0].read_text()))


@pytest.mark.parametrize("error", [Cancelled, KeyboardInterrupt])
def test_stopping_a_call_ends_its_child(runner, scratch, error):
    context = CallContext()
    assert confinement_status().available

    def stop():
        child = running_child(scratch)
        if error is Cancelled:
            context.cancel.set()
        else:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return child

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    with ThreadPoolExecutor(1) as pool, pytest.raises(error):
        stopped = pool.submit(stop)
        run(runner, SPIN, context)
    signal.signal(signal.SIGINT, previous)
    assert not stopped.result().is_running()
    assert run(runner, "1").text == "1"


def test_the_child_and_its_folder_do_not_outlast_a_killed_parent(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    script = f"from surefoot.tools.code import CodeRunner\nCodeRunner('out').run_python({SPIN!r})"
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, env=environment) as parent:
        child = running_child(tmp_path)
        CodeRunner(tmp_path / "out")
        [folder] = tmp_path.glob("surefoot-run-*")
        parent.kill()

    def has_ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_for(has_ended) and folder.exists()
    CodeRunner(tmp_path / "out")
    assert not folder.exists()


@pytest.mark.parametrize("name", [".env", "credentials.json", "link.csv", "deploy.txt"])
def test_a_file_of_secrets_cannot_be_attached(tmp_path, name):
    for each in (".env", "credentials.json"):
        (tmp_path / each).write_text("KEY=1")
    (tmp_path / "link.csv").symlink_to(".env")
    (tmp_path / "deploy.txt").write_text("-----BEGIN PRIVATE KEY-----\n" + "A" * 64, "utf-16")
    with pytest.raises(SurefootError, match=r"key file|private key"):
        CodeRunner(tmp_path / "out").attach(tmp_path / name)
