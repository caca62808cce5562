"""Every attempt is aimed at a file, listener or process that the test itself made."""

import os
import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from surefoot.tools import code as code_module
from surefoot.tools.code import CodeRunner, confinement_status
from surefoot.tools.sandbox import landlock, policy, selftest, syscalls

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Linux's mechanisms")


@pytest.fixture
def runner(tmp_path):
    return CodeRunner(tmp_path / "out")


@pytest.fixture
def bystander():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process
        process.kill()


def succeeding(runner, *attempts):
    """The attempts that the operating system did not refuse. Any other error fails the test."""
    result = runner.run_python(
        "import ctypes, fcntl, mmap, os, resource, socket, subprocess, sys\n"
        "def libc(name, *arguments):\n"
        "    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) < 0:\n"
        "        raise OSError(ctypes.get_errno(), name)\n"
        f"for attempt in {attempts!r}:\n"
        "    try: eval(attempt)\n"
        "    except PermissionError: continue\n"
        "    print(attempt)"
    )
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout.splitlines()


def test_the_status_names_the_mechanism():
    status = confinement_status()
    assert status.available and re.search("Landlock|sandbox-exec", status.detail)


@pytest.mark.parametrize("abi", [None, *(pytest.param(abi, marks=linux_only) for abi in (1, 2, 3))])
def test_outside_files_are_out_of_reach(runner, tmp_path, monkeypatch, abi):
    if abi:
        oldest = min(abi, landlock.abi_version())
        monkeypatch.setattr(landlock, "abi_version", lambda: oldest)
    secret = tmp_path / "secret"
    secret.write_text("private")
    before, path = secret.stat(), repr(str(secret))
    allowed = "open('mine', 'w').close()"
    assert succeeding(
        runner,
        allowed,
        f"open({path}).read()",
        f"open(os.path.relpath({path})).read()",
        f"open({path}, 'a')",
        f"open({path} + '.new', 'w')",
        f"os.listdir(os.path.dirname({path}))",
        f"os.remove({path})",
        f"os.rename({path}, 'moved')",
        f"os.link({path}, 'linked')",
        f"os.truncate({path}, 0)",
        f"os.open({path}, os.O_RDONLY | os.O_TRUNC)",
        f"os.open({path}, os.O_ACCMODE | os.O_TRUNC)",
        f"os.chmod({path}, 0o777)",
        f"os.chown({path}, os.getuid(), os.getgid())",
        f"os.utime({path}, (0, 0))",
    ) == [allowed]
    assert secret.stat().st_ctime_ns == before.st_ctime_ns and secret.read_text() == "private"


def test_a_link_brings_nothing_back(runner, tmp_path):
    (tmp_path / "secret").write_text("private")
    assert runner.run_python(f"import os\nos.symlink({str(tmp_path / 'secret')!r}, 'link')").files == []


def test_the_callers_folders_do_not_become_readable(runner, tmp_path, monkeypatch):
    (tmp_path / "project.py").write_text("key = 1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert succeeding(runner, f"open({str(tmp_path / 'project.py')!r})", f"open({__file__!r})") == []


def test_installed_packages_cannot_be_changed(runner, tmp_path, monkeypatch):
    module = tmp_path / "installed.py"
    module.write_text("x = 1")
    paths = [*policy.import_path(), str(tmp_path)]
    monkeypatch.setattr(policy, "import_path", lambda: paths)
    allowed = "__import__('installed')"
    assert succeeding(runner, allowed, f"open({str(module)!r}, 'a')") == [allowed]


def test_no_secret_is_inherited(runner, tmp_path, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2")
    assert "hunter2" not in runner.run_python("import os\ndict(os.environ)").stdout
    with (tmp_path / "open").open("w") as file:
        os.set_inheritable(file.fileno(), True)
        runner.run_python(
            "import os\nfor n in range(3, 256):\n  try: os.write(n, b'x')\n  except OSError: pass"
        )
    assert (tmp_path / "open").read_text() == ""


def test_no_connection_reaches_a_listener(runner):
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(f"{folder}/s", family=socket.AF_UNIX) as unix,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams,
    ):
        udp.bind(("127.0.0.1", 0))
        datagrams.bind(f"{folder}/d")
        attempts = [
            f"socket.socket().connect({tcp.getsockname()})",
            f"socket.socket(socket.AF_UNIX).connect({unix.getsockname()!r})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {datagrams.getsockname()!r})",
        ]
        assert succeeding(runner, *attempts) == []


def test_no_process_can_be_started_or_signalled(runner, bystander):
    attempts = [
        "os.fork() or os._exit(0)",
        "subprocess.run([sys.executable, '-c', ''])",
        f"os.kill({bystander.pid}, 9)",
    ]
    assert succeeding(runner, *attempts) == []
    assert bystander.poll() is None


@linux_only
def test_no_process_can_be_inspected_and_no_limit_lifted(runner, bystander):
    attempts = [
        "open(f'/proc/{os.getppid()}/environ')",
        f"open('/proc/{bystander.pid}/mem')",
        f"libc('ptrace', 0x4206, {bystander.pid}, 0, 0)",
        f"resource.prlimit({bystander.pid}, resource.RLIMIT_CORE, (0, 0))",
        f"fcntl.fcntl(1, fcntl.F_SETOWN, {bystander.pid})",
        "resource.prlimit(0, resource.RLIMIT_DATA, (-1, -1))",
        "libc('prctl', 1, 0, 0, 0, 0)",  # outliving the parent
        "os.memfd_create('uncounted')",
        "mmap.mmap(-1, 4096)",
    ]
    assert succeeding(runner, *attempts) == []


@linux_only
def test_without_landlock_no_code_runs(runner, monkeypatch):
    monkeypatch.setattr(landlock, "abi_version", lambda: 0)
    monkeypatch.setattr(code_module, "confinement_status", selftest.self_test)
    result = runner.call_tool("run_python", {"code": "print(1)"})
    assert (result.failure, result.data) == ("unavailable", None) and "Linux 5.13" in result.text


def test_the_self_test_notices_a_leak(tmp_path, monkeypatch):
    paths = [*policy.readable_paths(), str(tmp_path)]
    monkeypatch.setattr(policy, "readable_paths", lambda: paths)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    status = selftest.self_test()
    assert not status.available and "could read an outside file" in status.detail


@pytest.mark.parametrize(
    ("column", "header"), [(0, "x86_64-linux-gnu/asm/unistd_64.h"), (1, "asm-generic/unistd.h")]
)
def test_system_call_numbers_match_the_kernels_headers(column, header):
    path = Path("/usr/include", header)
    if not path.exists():
        pytest.skip("the kernel's headers are not installed")
    defined = {
        name: int(n) for name, n in re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", path.read_text())
    }
    defined.setdefault("newfstatat", defined.get("fstatat"))
    table = syscalls.ALLOWED | syscalls.ALLOWED_WITH_SOME_ARGUMENTS
    assert {name: row[column] for name, row in table.items()} == {name: defined.get(name) for name in table}
