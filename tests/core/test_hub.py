import hashlib
import json
import os
import signal
import threading

import psutil
import pytest
from huggingface_hub import constants
from models.loopback import Handler, refusing, serving
from models.tiny import finish, save_random

from surefoot.core import CallContext, Cancelled, Request, SurefootError, UserMessage
from surefoot.core.hub import cached_model, fetch_model
from surefoot.models import load_model, placement

NAME, COMMIT = "test/tiny", "a" * 40


class Hub(Handler):
    """Serves `server.files` as the one repository."""

    def do_GET(self):
        path, files = self.path.partition("?")[0], self.server.files
        digests = {name: hashlib.sha1(data).hexdigest() for name, data in files.items()}
        if NAME not in path:
            self.respond(404, headers={"X-Error-Code": "RepoNotFound"})
        elif "/tree/" in path:
            tree = [{"type": "file", "path": n, "size": len(d), "oid": digests[n]} for n, d in files.items()]
            self.respond(200, json.dumps(tree).encode())
        elif path.startswith("/api/"):
            siblings = [{"rfilename": name} for name in files]
            self.respond(200, json.dumps({"id": NAME, "sha": COMMIT, "siblings": siblings}).encode())
        else:
            name = path.partition("/resolve/")[2].partition("/")[2]
            self.server.seen += [name] if self.command == "GET" else []
            self.respond(200, files[name], {"ETag": digests[name], "X-Repo-Commit": COMMIT})

    do_HEAD = do_GET


class StallingHub(Hub):
    """Offers the weights over Xet and plain HTTP, and sends nothing over either."""

    def do_GET(self):
        if self.path == "/token":
            access = {"Cas-Url": self.server.url, "Access-Token": "test", "Token-Expiration": 2**32}
            self.respond(200, b"{}", {f"X-Xet-{key}": value for key, value in access.items()})
        elif "/reconstructions/" in self.path or self.path.endswith(".safetensors"):
            self.server.on_stall("xet" if "/reconstructions/" in self.path else "http")
            self.rfile.read()
        else:
            super().do_GET()

    def respond(self, status, body=b"", headers=None):
        xet = {"X-Xet-Hash": "b" * 64, "X-Xet-Refresh-Route": f"{self.server.url}/token"}
        super().respond(status, body, (headers or {}) | (xet if self.path.endswith(".safetensors") else {}))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    save_random(folder := tmp_path_factory.mktemp("model"), "llama", max_shard_size="300KB")
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def point_at(tmp_path, monkeypatch):
    """The client reads HF_ENDPOINT once, at import, into these."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setenv("HF_XET_CACHE", str(tmp_path / "xet"))
    return lambda url: monkeypatch.setattr(constants, "ENDPOINT", url)


@pytest.fixture
def hub(files, point_at):
    with serving(Hub) as server:
        server.files = files | {
            "pytorch_model.bin": b"pickle",
            "modeling.py": b"",
            "model.fp16.safetensors": b"x",
        }
        point_at(server.url)
        yield server


def test_only_what_the_model_needs_is_downloaded_with_progress(hub, files):
    seen = []
    folder = fetch_model(NAME, CallContext(seen.append))
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == files
    weight_bytes = sum(len(data) for name, data in files.items() if name.endswith(".safetensors"))
    assert max(progress.done for progress in seen) == weight_bytes


def test_a_downloaded_model_works_with_no_network(hub):
    fetch_model(NAME)
    hub.RequestHandlerClass = lambda *_: hub.seen.append("a connection")
    hub.seen.clear()
    for name in (NAME, f"hf:{NAME}"):
        _, reply = finish(load_model(name), Request([UserMessage("Hello")], max_tokens=2))
        assert reply.usage.output_tokens == 2
    assert hub.seen == []


def test_no_network_and_no_download_is_one_clear_line(point_at, capfd):
    with refusing() as url:
        point_at(url)
        with pytest.raises(SurefootError, match="not downloaded and the Hub cannot be reached"):
            load_model(NAME)
    assert capfd.readouterr() == ("", "")


def test_memory_is_checked_before_any_weights_are_downloaded(hub, monkeypatch):
    config = json.loads(hub.files["config.json"]) | {"hidden_size": 2048, "intermediate_size": 8192}
    hub.files["config.json"] = json.dumps(config | {"num_hidden_layers": 24}).encode()
    monkeypatch.setattr(placement, "free_memory", lambda device: 10**9)
    with pytest.raises(SurefootError, match=r"1.0 GB is free"):
        load_model(NAME)
    assert "config.json" in hub.seen
    assert not [name for name in hub.seen if name.endswith(".safetensors")]


def test_a_download_that_was_cancelled_is_not_taken_for_a_model_and_is_finished_later(hub):
    context = CallContext()
    with pytest.raises(Cancelled):
        fetch_model(NAME, context, check=lambda *_: context.cancel.set())
    assert cached_model(NAME) is None
    assert fetch_model(NAME) == cached_model(NAME)


@pytest.mark.parametrize(("transport", "stop"), [("xet", Cancelled), ("http", KeyboardInterrupt)])
def test_a_stalled_download_stops_and_leaves_no_process_or_part(hub, monkeypatch, tmp_path, transport, stop):
    monkeypatch.setenv("HF_HUB_DISABLE_XET", str(transport != "xet"))
    context, stalled, once = CallContext(), [], threading.Lock()

    def on_stall(over):
        if once.acquire(blocking=False):
            stalled.append((over, psutil.Process().children()))
            context.cancel.set() if stop is Cancelled else os.kill(os.getpid(), signal.SIGINT)

    hub.RequestHandlerClass, hub.on_stall = StallingHub, on_stall
    hub.files = {"config.json": b"{}", "tokenizer.json": b"{}", "model.safetensors": b"weights"}
    earlier = psutil.Process().children()
    with pytest.raises(stop):
        fetch_model(NAME, context)
    [(over, children)] = stalled
    [downloader] = {*children} - {*earlier}
    assert (over, downloader.is_running()) == (transport, False)
    assert not list(tmp_path.rglob("*.incomplete"))


def test_an_embedders_later_stages_are_downloaded_also_into_a_cache_that_lacks_them(hub):
    stages = [{"path": "", "type": "models.Transformer"}, {"path": "2_Dense", "type": "models.Dense"}]
    hub.files |= {"modules.json": json.dumps(stages).encode(), "2_Dense/pytorch_model.bin": b"pickle"}
    hub.files |= {"2_Dense/model.safetensors": b"dense"}
    dense = fetch_model(NAME) / "2_Dense"
    assert {file.name: file.read_bytes() for file in dense.iterdir()} == {"model.safetensors": b"dense"}
    (dense / "model.safetensors").unlink()
    assert cached_model(NAME) is None


def test_pickled_weights_are_refused(hub):
    hub.files = {name: data for name, data in hub.files.items() if "safetensors" not in name}
    with pytest.raises(SurefootError, match=r"has no model\.safetensors"):
        fetch_model(NAME)
    assert "pytorch_model.bin" not in hub.seen


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("test/other", "Unknown model test/other"),
        ("qwen3:8b", "Unknown model qwen3:8b"),
        ("./absent", "does not exist"),
        (__file__, "is a file"),
        (" ", "empty"),
    ],
    ids=["unknown", "malformed", "missing folder", "file", "empty"],
)
def test_a_name_that_is_no_model_is_refused_with_its_cause(name, cause):
    with pytest.raises(SurefootError, match=cause):
        fetch_model(name)
