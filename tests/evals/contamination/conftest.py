import json

import pytest
from cli.conftest import Outcome

from surefoot.cli.main import run


@pytest.fixture
def contamination(capsys):
    """`surefoot contamination --benchmark ...` in this process."""
    return lambda *arguments: Outcome(
        run(["contamination", "--benchmark", *map(str, arguments)]), *capsys.readouterr()
    )


@pytest.fixture
def write(tmp_path):
    """Writes bytes, text, or a list of questions as JSON Lines."""

    def write_file(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps({"question": text, "answer": "4"}) + "\n" for text in content)
        (file := tmp_path / name).parent.mkdir(exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    return write_file
