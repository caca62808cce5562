import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers.launching import AWKWARD, bearer
from servers.sample_tools import TOKEN

from surefoot.core import SurefootError
from surefoot.servers import connect_config
from surefoot.servers.names import qualified_name, server_prefix

ENTRY = {"command": AWKWARD[0], "args": AWKWARD[1:]}
CLEAN = json.dumps({"mcpServers": {"a": ENTRY}}, indent=2)
PEERS = Path(__file__).parents[2] / ".venv/peers"
FILESYSTEM = PEERS / "node_modules/.bin/mcp-server-filesystem"
TIME = PEERS / "time/bin/mcp-server-time"


@pytest.fixture
def config(tmp_path):
    def write(servers):
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
        return tmp_path / "mcp.json"

    return write


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        f'// mine\n{{"servers": {{"a": {json.dumps(ENTRY | {"type": "stdio"})},}}, "inputs": []}}'.encode(),
        json.dumps({"mcpServers": {"a": {"command": shlex.join(AWKWARD), "env": None}}}).encode(),
        json.dumps({"mcpServers": {"a": ENTRY, "off": {"command": "${UNSET}", "disabled": True}}}).encode(),
    ],
    ids=["BOM", "UTF-16", "VS Code", "one line", "disabled"],
)
def test_a_config_works_as_people_save_it(tmp_path, saved):
    (tmp_path / "mcp.json").write_bytes(saved)
    with connect_config(tmp_path / "mcp.json") as tools:
        assert tools.call_tool("a_calculate", {}).text == "calculate"


def test_variables_are_filled_in_for_stdio_and_http(config, sample_url, monkeypatch, tmp_path):
    monkeypatch.setenv("MY_TOKEN", TOKEN)
    args = [*AWKWARD[1:], "${workspaceFolder}", "${UNSET:-fallback}", 8080]
    local = ENTRY | {"args": args, "env": {"KEY": "${env:MY_TOKEN}", "DEBUG": True, "PORT": 1}}
    web = {"type": "http", "url": sample_url, "headers": bearer("${MY_TOKEN}")}
    with connect_config(config({"local": local, "web": web})) as tools:
        seen = json.loads(tools.call_tool("local_environment", {}).text)
        assert tools.call_tool("web_fail", {"kind": "limit"}).failure == "limit"
    assert seen["args"] == [str(tmp_path), "fallback", "8080"]
    assert [seen["env"][name] for name in ("KEY", "DEBUG", "PORT")] == [TOKEN, "true", "1"]


def test_a_projects_server_starts_in_the_project_with_the_editors_variables(tmp_path):
    (project := tmp_path / "my project" / ".vscode").mkdir(parents=True)
    (project.parent / "scripts").mkdir()
    shutil.copy(AWKWARD[1], project.parent / "scripts/server.py")
    args = ["scripts${/}server.py", "${workspaceFolderBasename}${pathSeparator}a"]
    servers = {"a": ENTRY | {"args": args}, "b": ENTRY | {"args": ["server.py"], "cwd": "scripts"}}
    for file in (project / "mcp.json", project.parent / "elsewhere.json"):
        file.write_text(json.dumps({"servers": servers}))
        with connect_config(file) as tools:
            assert json.loads(tools.call_tool("a_environment", {}).text)["args"] == ["my project/a"]
            assert tools.call_tool("b_calculate", {}).text == "calculate"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"mcpServers": {"a" {}}}', "not valid JSON: line 2"),
        ("", "not valid JSON"),
        pytest.param("[" * 5000, "not valid JSON", id="deep"),
        pytest.param(" " * 300_000, "256 kB limit", id="large"),
        ("[]", 'no "mcpServers"'),
        ('{"mcpServers": {"a": {}, "a": {}}}', "Duplicate key"),
        ('{"mcpServers": {"a": "npx"}}', "'a' must be an object"),
        ('{"mcpServers": {"a": {}}}', 'needs a "command" or a "url"'),
        ('{"mcpServers": {"a": {"command": "x", "args": "-y"}}}', "args: Input should be a valid list"),
        ('{"mcpServers": {"a": {"command": "${UNSET}"}}}', "UNSET is not set"),
        ('{"servers": {"a": {"command": "${input:key}"}}}', "Only VS Code"),
        ('{"mcpServers": {"a": {"url": "localhost/mcp"}}}', "must start with http"),
        ('{"mcpServers": {"a b": {}, "a_b": {}}}', "would share names"),
    ],
)
def test_a_malformed_config_gets_one_line_with_the_cause(tmp_path, text, cause):
    (tmp_path / "mcp.json").write_text(text)
    with pytest.raises(SurefootError, match=cause) as raised:
        connect_config(tmp_path / "mcp.json")
    assert "mcp.json" in str(raised.value)
    assert str(raised.value).isprintable()


def test_a_missing_config_is_named(tmp_path):
    with pytest.raises(SurefootError, match=r"absent\.json: No such file"):
        connect_config(tmp_path / "absent.json")


def test_a_broken_server_raises_unless_the_caller_takes_its_error(config):
    path = config({"broken": {"command": "no-such-program"}, "a": ENTRY})
    with pytest.raises(SurefootError, match="server broken"):
        connect_config(path)
    errors = []
    with connect_config(path, on_error=errors.append) as tools:
        assert tools.call_tool("a_calculate", {}).text == "calculate"
    assert ["server broken" in str(error) for error in errors] == [True]


def test_servers_cannot_take_each_others_names_or_ours(config):
    with connect_config(config({"a": ENTRY, "a_b": ENTRY})) as tools:
        names = {spec.name for spec in tools.list_tools()}
        assert len(names) == 18
        assert "calculate" not in names
        assert tools.call_tool("a_b_c", {}).text == "b_c"
        assert tools.call_tool("a-b_c", {}).text == "c"
        assert tools.call_tool(qualified_name("a", "files.read"), {}).text == "files.read"


names = st.text("ab_-. é", max_size=5) | st.text(min_size=60, max_size=70)


@given(server=names, tool=names, other=names)
def test_names_suit_model_apis_and_tell_their_server_and_tool(server, tool, other):
    name = qualified_name(server, tool)
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name)
    assert name.partition("_")[0] == server_prefix(server)
    assert (name == qualified_name(server, other)) == (tool == other)


@pytest.mark.skipif(
    not (FILESYSTEM.exists() and TIME.exists() and shutil.which("node")),
    reason="needs Node and the reference servers: run .ci/install-mcp-peers",
)
def test_the_reference_filesystem_and_time_servers_work(config, tmp_path):
    (tmp_path / "note.txt").write_text("café", encoding="utf-8")
    files = {"command": str(FILESYSTEM), "args": [str(tmp_path)]}
    noon = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    with connect_config(config({"files": files, "time": {"command": str(TIME)}})) as tools:
        assert all(spec.needs_approval for spec in tools.list_tools())
        assert tools.call_tool("files_read_text_file", {"path": str(tmp_path / "note.txt")}).text == "café"
        assert tools.call_tool("files_read_text_file", {"path": str(tmp_path / "absent")}).failure == "failed"
        assert "T21:00:00+09:00" in tools.call_tool("time_convert_time", noon).text
