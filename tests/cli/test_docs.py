from pathlib import Path

from surefoot.app import Settings
from surefoot.cli.reference import reference
from surefoot.cli.slash import COMMANDS

DOCS = Path(__file__).parents[2] / "docs"


def test_the_command_reference_is_current():
    written = (DOCS / "cli.md").read_text(encoding="utf-8")
    assert written == reference(), "Run: python -m surefoot.cli.reference > docs/cli.md"


def test_every_setting_and_chat_command_is_documented():
    for file, names in [
        ("settings.md", Settings.model_fields.keys() - {"home"}),
        ("student-tour.md", COMMANDS),
    ]:
        page = (DOCS / file).read_text(encoding="utf-8")
        assert [name for name in names if f"`{name}" not in page] == []
