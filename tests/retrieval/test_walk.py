import json
import os
import subprocess
import sys

import pytest

from surefoot.core import SurefootError
from surefoot.retrieval.walk import find_notes


@pytest.fixture
def root(tmp_path):
    (tmp_path / "notes").mkdir()
    return (tmp_path / "notes").resolve()


def make(root, *names, text="Some text."):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def listed(root):
    found = find_notes(root)
    return (
        [str(path.relative_to(root)) for path in found.files],
        {str(path.relative_to(root)): cause for path, cause in found.skipped},
    )


def test_notes_are_sorted_and_absolute(root, monkeypatch):
    make(root, "b.md", "a/z.PDF", "README", "Lecture 2.1", "Dr. Lee's talk")
    monkeypatch.chdir(root)
    names = ["Dr. Lee's talk", "Lecture 2.1", "README", "a/z.PDF", "b.md"]
    assert find_notes(type(root)(".")).files == [root / name for name in names]


def test_hidden_tool_and_key_files_are_in_neither_list(root):
    make(root, ".obsidian/app.json", ".trash/old.md", ".git/HEAD", "node_modules/x/README.md", ".env")
    make(root, "myenv/pyvenv.cfg", "myenv/lib/x.py", "__pycache__/x.pyc", "~$essay.docx", "prod.env")
    make(root, "id_rsa", "id_ed25519.pub", "tls/server.PEM", "credentials.json", "Chrome Passwords.csv")
    make(root, "client_secret_12.json", "openai_api_key.txt", "secrets.yaml", "note.md")
    assert listed(root) == (["note.md"], {})


def test_notes_about_keys_are_notes(root):
    names = ["env/climate.md", "key points.txt", "passwords.md", "secret sharing.pdf", "tokens.txt"]
    make(root, *names)
    assert listed(root) == (names, {})


def test_each_skipped_file_has_its_cause(root):
    make(root, "film.mp4", "old.doc", "huge.txt")
    os.truncate(root / "huge.txt", 21_000_000)
    os.mkfifo(root / "pipe.txt")
    os.mkfifo(root / ".gitignore")
    assert listed(root) == (
        [],
        {
            "huge.txt": "too large: over the limit of 20 MB for this type",
            "old.doc": "unsupported file type .doc; save it as .docx",
            "film.mp4": "unsupported file type .mp4",
            "pipe.txt": "not a regular file",
        },
    )


def test_links_lead_nowhere_new(root):
    make(root, "note.md", ".env", "id_rsa", "../outside/diary.md")
    links = {"loop": ".", "self": "self", "same.md": "note.md", "env.md": ".env", "key.md": "id_rsa"}
    for name, target in {**links, "out": "../outside", "diary.md": "../outside/diary.md"}.items():
        (root / name).symlink_to(target)
    files, skipped = listed(root)
    assert files == ["note.md"]
    assert skipped.pop("self") == "broken link"
    assert set(skipped) == {"out", "diary.md"}
    assert all("outside" in cause for cause in skipped.values())


def test_ignore_rules_nest_as_in_git(root):
    make(
        root,
        "a.log",
        "keep.log",
        "build/x.md",
        "top.md",
        "sub/top.md",
        "sub/b.log",
        "sub/draft.md",
        "draft.md",
    )
    make(root, ".gitignore", text="*.log\nbuild/\n/top.md\n!\nbad\\\n[z-a]\n")
    make(root, "sub/.gitignore", text="!b.log\ndraft.md\n")
    make(root, ".surefootignore", text="!keep.log\n")
    assert listed(root) == (["draft.md", "keep.log", "sub/b.log", "sub/top.md"], {})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_ignore_file_saved_on_windows_holds(root, encoding):
    make(root, "diary.md", "note.md")
    (root / ".surefootignore").write_bytes("diary.md\r\n".encode(encoding))
    assert listed(root) == (["note.md"], {})


def test_a_folder_whose_rules_cannot_be_read_is_left_alone(root):
    make(root, "sub/diary.md", "note.md")
    (root / "sub/.surefootignore").write_bytes(bytes(range(256)))
    files, skipped = listed(root)
    assert files == ["note.md"]
    assert "ignore file" in skipped["sub"]


def test_a_locked_folder_is_skipped_and_a_locked_root_is_an_error(root, monkeypatch):
    make(root, "locked/a.md", "note.md")
    scandir = os.scandir

    def refuse(path):  # File modes do not stop root.
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        files, skipped = listed(root)
        with pytest.raises(SurefootError, match="Permission denied"):
            find_notes(root / "locked")
    assert files == ["note.md"]
    assert "Permission denied" in skipped["locked"]


def test_the_root_may_be_a_file_a_link_or_under_a_hidden_folder(root):
    make(root, ".config/notes/a.md")
    note = root / ".config/notes/a.md"
    (root / "link").symlink_to(note.parent)
    for start in (note, note.parent, root / ".config", root / "link"):
        assert find_notes(start).files == [note]


@pytest.mark.parametrize(
    ("name", "cause"), [("gone", "does not exist"), (".env", "never"), ("id_rsa", "never")]
)
def test_a_missing_or_secret_root_is_an_error(root, name, cause):
    make(root, ".env", "id_rsa")
    with pytest.raises(SurefootError, match=cause):
        find_notes(root / name)


@pytest.mark.skipif(sys.platform == "darwin", reason="APFS holds only UTF-8 names")
def test_a_name_that_is_not_utf8_is_listed_in_a_printable_form(root):
    make(root, os.fsdecode(b"caf\xe9.md"), "thé.md")
    files, skipped = listed(root)
    assert files == ["thé.md"]
    assert list(skipped) == ["caf\\xe9.md"]
    assert b"UTF-8" in json.dumps(skipped, ensure_ascii=False).encode()


def test_walking_imports_no_reader_library(root):
    make(root, "a.pdf", "b.docx", "c.md")
    code = (
        "import sys, pathlib; from surefoot.retrieval.walk import find_notes;"
        "assert len(find_notes(pathlib.Path(sys.argv[1])).files) == 3; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, root], text=True).split()
    assert not {"chardet", "docx", "lxml", "markdown_it", "openpyxl", "pathspec", "pypdfium2"} & set(loaded)
