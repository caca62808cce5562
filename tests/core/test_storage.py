import pytest

from surefoot.core.storage import write_atomically


def test_a_state_file_and_its_folder_are_private(home):
    write_atomically(home / "state.json", "café")
    assert (home / "state.json").read_text(encoding="utf-8") == "café"
    assert [path.stat().st_mode & 0o077 for path in (home, home / "state.json")] == [0, 0]


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_behind(home):
    write_atomically(home / "state.json", "old")
    with pytest.raises(UnicodeEncodeError):
        write_atomically(home / "state.json", "\udc80")
    assert {file.name: file.read_text() for file in home.iterdir()} == {"state.json": "old"}
