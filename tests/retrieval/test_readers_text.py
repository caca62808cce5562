"""Markdown, plain text, code, captions and notebooks."""

import base64
import json
import os
import random
import subprocess
import sys
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot.retrieval.document import Unreadable
from surefoot.retrieval.readers import read_document

KEY_LINES = textwrap.wrap(base64.b64encode(random.Random(0).randbytes(400)).decode(), 64)
KEY = "\n".join(["-----BEGIN RSA PRIVATE KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----"])


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_document(tmp_path / name)

    return read


def text_of(sections):
    return "\n".join(section.text for section in sections)


def headings(sections):
    return [section.heading for section in sections]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_give_the_same_text(read, encoding, line_end):
    text = "The café opens at nine.\nIt shuts at five."
    assert text_of(read("a.txt", text.replace("\n", line_end).encode(encoding))) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Tube,Volume\nA,5 µl\nB,4°C", "cp1252"),
        ("81.2 ± 0.4", "cp1252"),
        ("Add ½ cup of sugar and stir until smooth.", "cp1252"),
        ("Лекция начнётся в десять часов утра.", "cp1251"),
        ("Přednáška začíná v deset hodin ráno, přijďte včas.", "cp1250"),
        ("강의는 오전 열 시에 시작합니다.", "cp949"),
        ("讲座上午十点开始，请准时到达。", "gb18030"),
    ],
)
def test_older_encodings_give_the_right_letters(read, text, encoding):
    assert text_of(read("a.txt", text.encode(encoding))) == text


def test_a_stray_byte_in_utf8_is_named_and_garbles_nothing(read):
    with pytest.raises(Unreadable, match=r"mixed encodings.*line 2"):
        read("a.md", "Schrödinger's café.\nIt".encode() + b"\x92s due.")


def test_a_log_dense_with_colour_codes_is_text(read):
    assert "passed" in text_of(read("a.log", "\x1b[1;32mok\x1b(B\x1b[m \x1b[31m1\x1b[0m passed\n" * 3))


def test_a_long_markdown_table_keeps_its_column_names_as_a_heading(read):
    table = "| Day | Room |\n|---|---|\n" + "| Monday | B12 |\n" * 50
    assert headings(read("a.md", f"# Plan\nBefore.\n\n{table}\nAfter.")) == [
        "Plan",
        "Plan > Day | Room",
        "Plan",
    ]


def test_an_access_token_is_cut_out(read):
    assert (
        text_of(read("a.md", f"Push with ghp_{'aB3' * 12} as sk-learn says."))
        == "Push with \n as sk-learn says."
    )


def test_ascii_is_not_taken_for_an_old_mail_encoding(read):
    assert text_of(read("a.tex", "x ~{abcd~}")) == "x ~{abcd~}"


def test_an_accent_late_in_a_long_file_is_kept(read):
    assert text_of(read("a.txt", ("Plain words. " * 30_000 + "café").encode())).endswith("café")


def test_the_locale_does_not_matter(tmp_path):
    (tmp_path / "café.txt").write_bytes("café".encode())
    code = (
        "import sys, pathlib; from surefoot.retrieval import readers, walk;"
        "print(ascii(readers.read_document(*walk.find_notes(pathlib.Path(sys.argv[1])).files)[0].text))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path], env=os.environ | {"LC_ALL": "C"})
    assert output.strip() == rb"'caf\xe9'"


@pytest.mark.parametrize(
    "suffix", ["txt", "md", "pdf", "docx", "pptx", "xlsx", "csv", "html", "epub", "ipynb", "srt"]
)
def test_random_bytes_are_refused_in_one_line(read, suffix):
    with pytest.raises(Unreadable, match=r"\A(binary|damaged)[^\n]*\Z"):
        read(f"a.{suffix}", random.Random(1).randbytes(3000))


@pytest.mark.parametrize("suffix", ["txt", "md", "py", "csv", "html", "srt"])
def test_a_blank_file_has_no_sections(read, suffix):
    assert read(f"a.{suffix}", "") == read(f"b.{suffix}", " \n\n") == []


def test_a_short_note_with_terminal_escapes_is_text(read):
    text = "Café \x1b]0;title\x07 and \x1b[2J."
    assert [section.text.strip() for section in read("a.md", text)] == [text]


def test_pipes_and_missing_files_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe.txt")
    with pytest.raises(Unreadable, match="not a regular file"):
        read_document(tmp_path / "pipe.txt")
    with pytest.raises(Unreadable, match="No such file"):
        read_document(tmp_path / "gone.txt")


LINES = [
    "",
    "",
    " ",
    "# A",
    "## B",
    "Title",
    "===",
    "---",
    "```",
    "$$",
    "* x",
    "Prose, é.",
    "a\x0cb\u2028c",
    "  y ",
]


@given(st.lists(st.sampled_from(LINES)), st.sampled_from(["md", "txt", "rst", "org", "py"]))
def test_every_line_is_kept_exactly_once_under_its_true_number(tmp_path_factory, lines, suffix):
    lines = ["A first line of ordinary words, so that the file is plainly text. " * 20, *lines]
    path = tmp_path_factory.mktemp("lines") / f"a.{suffix}"
    path.write_bytes("\n".join(lines).encode())
    numbered = [
        (number, line)
        for section in read_document(path)
        for number, line in enumerate(section.text.split("\n"), section.start_line)
    ]
    assert [pair for pair in numbered if pair[1].strip()] == [
        pair for pair in enumerate(lines, 1) if pair[1].strip()
    ]


@pytest.mark.parametrize("header", ["---\ntags:\n  - ml\ncourse: CS1\n---", '+++\ntitle = "x"\n\n\n+++'])
def test_front_matter_is_not_body_text(read, header):
    properties, section = read("a.md", f"{header}\n# Dropout\nIt drops units.")
    assert (properties.heading, properties.start_line) == ("(front matter)", 2)
    assert properties.text == header[4:-3].strip()
    assert (section.text, section.start_line) == ("# Dropout\nIt drops units.", 6)


@pytest.mark.parametrize("text", ["---\nProse between rules.\n---\nMore.", "---\nkey: never closed\nMore."])
def test_a_rule_at_the_top_is_no_front_matter(read, text):
    assert text_of(read("a.md", text)) == text


def test_markdown_headings_nest(read):
    text = "Nets\n====\na\n## The **[[Adam|optimiser]]**\nb\n```\n# warm up\n```\n"
    text += "#tag\n\n$$\nx\n=\ny\n$$\n# Trees\nc"
    assert headings(read("a.md", text)) == ["Nets", "Nets > The optimiser", "Trees"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rst", "====\nNets\n====\n\na\n\nAdam\n----\n\nb"),
        ("a.txt", "Nets\n====\na\n\nAdam\n----\nb"),
        ("a.org", "* Nets\na\n** Adam\nb"),
        ("a.tex", "\\section{Nets}\na\n% \\section{Old}\n\\subsection*{Adam}\nb"),
    ],
)
def test_light_markup_has_headings(read, name, text):
    assert headings(read(name, text)) == ["Nets", "Nets > Adam"]


def test_only_title_like_lines_are_headings_in_plain_text(read):
    body = ["A sentence.", "x = f(y)", "import os", "JD", "12:30", "- An item", "Note:", "The end."]
    assert headings(read("a.txt", "\n\n".join(["Cell walls", *body, "2.1 Osmosis", "Water moves."]))) == [
        "Cell walls",
        "2.1 Osmosis",
    ]


def test_a_comment_in_code_is_no_heading(read):
    assert headings(read("a.py", "x = 1\n\n# Warm up\n\ny = 2")) == [None]


@pytest.mark.parametrize(
    "pasted",
    [
        KEY,
        textwrap.indent(KEY, "> "),
        json.dumps({"private_key": KEY}),
        KEY.replace("\n", " "),
        KEY.replace("\n", "\n\n"),
        KEY.rpartition("\n")[0],
        KEY.replace("KEY-----\n", "KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B\n\n", 1),
        "\n".join(["PuTTY-User-Key-File-3: ssh-rsa", "Private-Lines: 9", *KEY_LINES, "Private-MAC: 0a"]),
    ],
    ids=["plain", "quoted", "json", "one line", "spaced", "cut short", "with headers", "putty"],
)
@pytest.mark.parametrize("name", ["a.md", "a.txt"])
def test_a_pasted_key_is_cut_out_and_the_rest_keeps_its_lines(read, name, pasted):
    text = f"Log in first.\n\n{pasted}\n\nThen run make."
    sections = read(name, text)
    assert not any(line[:16] in repr(sections) for line in KEY_LINES)
    assert sections[0].text.startswith("Log in first.")
    last = sections[-1]
    assert last.text.endswith("Then run make.")
    assert last.start_line + last.text.count("\n") == text.count("\n") + 1


def test_a_key_under_an_innocent_name_is_refused(read):
    with pytest.raises(Unreadable, match="key"):
        read("shopping.txt", KEY + "\n")


def test_a_note_that_describes_key_files_is_whole(read):
    text = "It starts with -----BEGIN PRIVATE KEY----- and ends with -----END PRIVATE KEY-----."
    assert text_of(read("a.md", text)) == text


def test_an_embedded_picture_is_cut_out(read):
    sections = read("a.md", f"Before ![plot](data:image/png;base64,{'iVBO' * 5000}) after.")
    assert [(s.text, s.start_line) for s in sections] == [("Before ![plot](", 1), (") after.", 1)]


def notebook(*cells):
    return json.dumps({"nbformat": 4, "cells": cells})


def test_a_notebook_gives_sources_and_printed_text_but_no_plot(read):
    plot = {"image/png": "iVBO" * 125_000, "text/plain": ["<Figure size 640x480 with 1 Axes>"]}
    outputs = [{"text": ["10%\r100%\n", "\x1b[32mloss 0.25\x1b[0m \ud83d\n"]}, {"data": plot}]
    sections = read(
        "a.ipynb",
        notebook(
            {"cell_type": "markdown", "source": ["# Training\n", "```\n# warm up\n```"]},
            {"cell_type": "code", "source": "# fit\nfit()", "outputs": outputs},
        ),
    )
    assert [(section.cell, section.heading) for section in sections] == [("1", "Training"), ("2", "Training")]
    assert sections[1].text == "# fit\nfit()\n\n100%\nloss 0.25"


def test_a_long_output_keeps_its_ends_and_no_half_of_a_key(read):
    log = "\n".join(["first", *["step"] * 3000, KEY, *["step"] * 340, "last"])
    [section] = read("a.ipynb", notebook({"cell_type": "code", "source": "", "outputs": [{"text": log}]}))
    assert section.text.startswith("first")
    assert section.text.endswith("last")
    assert len(section.text) < 4100
    assert not any(line in section.text for line in KEY_LINES)


def srt(cues, step=2):
    times = [f"00:{n * step // 60:02}:{n * step % 60:02},000" for n in range(len(cues) + 1)]
    return "".join(f"{n + 1}\n{times[n]} --> {times[n + 1]}\n{cue}\n\n" for n, cue in enumerate(cues))


@pytest.mark.parametrize("separator", [" ", "\n"])
def test_rolling_captions_are_stored_once_with_their_times(read, separator):
    cues = [separator.join(pair) for pair in [("ants", "bees"), ("bees", "cows"), ("cows", "dogs")]]
    assert [(section.timestamp, section.text) for section in read("a.srt", srt(cues, step=40))] == [
        ("0:00", "ants bees"),
        ("0:40", "cows"),
        ("1:20", "dogs"),
    ]


def test_a_word_said_twice_in_ordinary_captions_stays(read):
    cues = ["I know that", "that is so.", "The answer is", "42", "I think."]
    assert text_of(read("a.srt", srt(cues))) == " ".join(cues)


def test_sentences_that_run_across_cues_stay_whole(read):
    cues = [part for n in range(40) for part in (f"today. Step {n} takes", "a long\nwhile")]
    sections = read("a.srt", srt(cues))
    assert len(sections) > 5
    for n in range(39):
        assert sum(f"Step {n} takes a long while today." in section.text for section in sections) == 1


def test_webvtt_markup_is_dropped_and_speakers_are_named(read):
    text = (
        "WEBVTT\n\nNOTE a comment\n\nintro\n01:02:03.000 --> 01:02:05.000 align:left\n"
        "<v Ada>Is <i>x</i> &lt; 3<01:02:04.000><c> here</c>?\n\nNOTE another\n\n"
        "reply\n01:02:05.000 --> 01:02:06.000\n<v Bo>Yes.</v>\n"
    )
    [section] = read("a.vtt", text)
    assert (section.text, section.timestamp, section.start_line) == (
        "Ada: Is x < 3 here? Bo: Yes.",
        "1:02:03",
        7,
    )
