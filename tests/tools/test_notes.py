import subprocess
import sys

import pytest

from surefoot.retrieval import NotesIndex
from surefoot.tools.notes import notes_tools


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    notes = tmp_path_factory.mktemp("notes")
    (notes / "adam.md").write_text("# Adam\n\nAdam keeps two running averages.\n")
    (notes / "bread.md").write_text("Bake the loaf for forty minutes.\n")
    (notes / "moon.txt").write_text("The moon circles the earth.\n")
    return notes_tools(NotesIndex([notes], tmp_path_factory.mktemp("store")))


def test_a_path_from_a_search_can_be_read(tools):
    result = tools.call_tool("search_notes", {"query": "running average", "k": 10})
    first, *others = result.data["passages"]
    assert len(others) == 2
    assert result.text.startswith(f"[1] {first['path']}:1 (Adam)\n# Adam\n\nAdam keeps")
    note = tools.call_tool("read_note", {"path": first["path"], "start_line": 3})
    assert note.data["text"] == "Adam keeps two running averages."
    assert note.text == f"{first['path']}:3\nAdam keeps two running averages."


@pytest.mark.parametrize(
    "name, arguments, message",
    [
        ("search_notes", {"query": " \n"}, "empty"),
        ("search_notes", {"query": "word " * 1000}, "limit is 4,000"),
        ("search_notes", {"query": "moon", "k": 0}, "k:"),
        ("read_note", {"path": "../elsewhere.md"}, "not one of the notes"),
        ("read_note", {"path": ""}, "not one of the notes"),
        ("read_note", {"path": "adam.md", "start_line": 9}, "lines 1 to 3"),
        ("read_note", {"path": "adam.md", "start_line": 3, "end_line": 1}, "comes before"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(tools, name, arguments, message):
    result = tools.call_tool(name, arguments)
    assert result.failure and message in result.text and "\n" not in result.text


def test_an_empty_folder_is_named(tmp_path, home):
    (empty := tmp_path / "empty").mkdir()
    result = notes_tools(NotesIndex([empty], home)).call_tool("search_notes", {"query": "moon"})
    assert result.failure and result.text == f"There are no notes to search in {empty}."


def test_blank_notes_give_no_passages(tmp_path, home):
    (tmp_path / "blank.md").write_text("\n")
    result = notes_tools(NotesIndex([tmp_path / "blank.md"], home)).call_tool(
        "search_notes", {"query": "moon"}
    )
    assert (result.text, result.data) == ("The notes hold no text.", {"passages": []})


def test_listing_the_tools_loads_no_model_and_touches_no_file(home):
    script = """
import sys
from surefoot.retrieval import NotesIndex
from surefoot.tools.notes import notes_tools
specs = notes_tools(NotesIndex(["missing"], sys.argv[1])).list_tools()
print([(spec.name, spec.read_only) for spec in specs], {"torch", "transformers", "faiss"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script, home], text=True)
    assert output == "[('search_notes', True), ('read_note', True)] set()\n"
    assert not home.exists()
