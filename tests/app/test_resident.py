"""The background process, which each test starts in a runtime folder of its own."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from models.tiny import SMALLEST, finish

from surefoot.app.resident import link
from surefoot.app.resident.client import ResidentModel
from surefoot.core import CallContext, Cancelled, Request, SurefootError, UserMessage

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the tests find the process by Linux's means")
CAPITAL = Request([UserMessage("What is the capital of France?")], max_tokens=12)


@pytest.fixture(autouse=True)
def runtime(monkeypatch):
    folder = Path(tempfile.mkdtemp())  # pytest's own are too long a path for a socket
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder))
    yield folder / f"surefoot-{os.getuid()}"
    for process in running():
        process.kill()
    shutil.rmtree(folder)


def running():
    """Those that were started in this test's runtime folder."""
    ours = []
    for process in psutil.process_iter(["cmdline"]):
        with suppress(psutil.Error):
            is_server = "surefoot.app.resident.server" in (process.info["cmdline"] or ())
            if is_server and process.environ().get("XDG_RUNTIME_DIR") == os.environ["XDG_RUNTIME_DIR"]:
                ours.append(process)
    return ours


def test_the_model_writes_what_it_would_here_and_survives_cancelling(smallest):
    anchor, seen = link.reach(60), []
    model = ResidentModel("", SMALLEST, {"device": "cpu"}, CallContext(seen.append))
    assert anchor and seen[-1].total
    assert (model.context_window, model.count_tokens(CAPITAL)) == (4096, smallest.count_tokens(CAPITAL))
    session = model.open_session()
    pieces, reply = finish(session, CAPITAL)
    assert "".join(pieces) == reply.text == finish(smallest, CAPITAL)[1].text
    stream = session.stream(Request([UserMessage("Tell a long story.")]), context := CallContext())
    next(stream)
    context.cancel.set()
    with pytest.raises(Cancelled):
        next(stream)
    assert session.choose(CAPITAL, ["Paris", "Lima"], CallContext()).best == "Paris"
    with pytest.raises(SurefootError, match="window holds"):
        finish(session, Request([UserMessage("word " * 5000)]))
    running()[0].kill()
    with pytest.raises(SurefootError, match="background process"):
        finish(session, CAPITAL)


def test_a_second_search_finds_the_embedder_loaded(monkeypatch):
    monkeypatch.delenv("SUREFOOT_KEEP_LOADED_SECONDS")
    script = "import atexit, sys; from surefoot.cli.main import main\n"
    script += "atexit.register(lambda: print('torch' in sys.modules, file=sys.stderr)); main()"
    servers = []
    for _ in range(2):
        command = [sys.executable, "-P", "-c", script, "search", "--json", "What does the KV cache store?"]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "keys and values" in json.loads(done.stdout)["passages"][0]["text"]
        assert done.stderr.split()[-1] == "False"
        servers += running()
    assert servers == [servers[0]] * 2


def test_it_stays_while_it_is_used_and_exits_when_idle():
    anchor = link.reach(0.1)
    [server] = running()
    link.dismiss()
    assert anchor.greet(link._identity(), 0.1)
    del anchor
    assert server.wait(60) == 0


def test_one_for_other_settings_makes_way_only_if_it_is_idle(monkeypatch):
    anchor = link.reach(60)
    [first] = running()
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    assert link.reach(60) is None
    del anchor
    while not link.reach(60):  # until it has noticed that its client left
        assert first.is_running()
    first.wait(60)
    assert len(running()) == 1


def test_a_folder_that_others_can_enter_is_not_used(runtime):
    runtime.mkdir()
    runtime.chmod(0o755)
    assert link.reach(60) is None
    assert not running()
