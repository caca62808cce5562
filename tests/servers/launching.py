"""Starting the servers that these tests talk to."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

SUREFOOT = str(Path(sys.executable).with_name("surefoot"))
SAMPLE = [sys.executable, str(Path(__file__).with_name("sample_tools.py"))]
AWKWARD = [sys.executable, str(Path(__file__).with_name("awkward_server.py"))]
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@contextmanager
def http_server(command):
    """Yields the URL that the server announces."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as process:
        try:
            yield next(found[0] for line in process.stderr if (found := re.search(r"http://\S+/mcp", line)))
        finally:
            process.terminate()


class RawClient(subprocess.Popen):
    """Speaks JSON-RPC on a server's pipes, so that a test sees every byte."""

    def __init__(self, command, stderr=None):
        buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, env=buffered)
        self.last_id = 0
        self.request("initialize", **HELLO)
        self.write(method="notifications/initialized")

    def write(self, **message):
        self.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.stdin.flush()

    def send(self, method, **params):
        self.last_id += 1
        self.write(id=self.last_id, method=method, params=params)
        return self.last_id

    def read_until(self, wanted):
        return next(message for message in map(json.loads, self.stdout) if wanted(message))

    def request(self, method, **params):
        sent = self.send(method, **params)
        return self.read_until(lambda message: message.get("id") == sent)

    def call(self, name, **arguments):
        return self.request("tools/call", name=name, arguments=arguments)["result"]

    def __exit__(self, *exception):
        self.terminate()
        super().__exit__(*exception)
