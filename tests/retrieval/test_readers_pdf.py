import pytest

from surefoot.retrieval.document import Unreadable
from surefoot.retrieval.readers import read_document

LEFT = [
    "Plants turn the light of the sun",
    "into sugar inside their leaves and",
    "give off oxygen while they do",
    "so on every day of the year.",
]
RIGHT = [
    "Animals eat that sugar and then",
    "burn it slowly in all their cells to",
    "get the energy that they need",
    "for moving and for keeping warm.",
]


def at(x, y, text, size=10):
    return f"BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET\n"


def column(x, lines, top=600):
    return [at(x, top - 12 * n, line) for n, line in enumerate(lines)]


def pdf(*pages, trailer="", font=""):
    """The smallest PDF with these content streams. Object 4 maps every glyph to NUL, for `font` to name."""

    def stream(content):
        return f"<< /Length {len(content)} >>\nstream\n{content}\nendstream"

    kids = " ".join(f"{5 + 2 * n} 0 R" for n in range(len(pages)))
    glyphs = " ".join(f"<{code:02x}> <0000>" for code in range(1, 9))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 612 792] >>",
        f"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica {font} >>",
        stream(f"begincmap 8 beginbfchar {glyphs} endbfchar endcmap"),
    ]
    for n, page in enumerate(pages):
        resources = "/Resources << /Font << /F1 3 0 R >> >>"
        objects += [
            f"<< /Type /Page /Parent 2 0 R {resources} /Contents {6 + 2 * n} 0 R >>",
            stream("".join(page)),
        ]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    end = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {trailer} >>\nstartxref\n{len(body)}\n%%EOF"
    return (body + table + end).encode("latin-1")


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "a.pdf").write_bytes(content)
        return read_document(tmp_path / "a.pdf")

    return read


@pytest.mark.parametrize("drawn", ["by column", "by row", "by row, off level"])
def test_two_columns_are_read_one_after_the_other(read, drawn):
    left, right = column(72, LEFT), column(320, RIGHT, top=594 if "off" in drawn else 600)
    body = left + right if drawn == "by column" else [a + b for a, b in zip(left, right, strict=True)]
    [section] = read(pdf([at(150, 650, "How living things get their energy", size=18), *body]))
    assert section.heading == "How living things get their energy"
    assert section.text.split("\n\n")[1:] == [" ".join(LEFT), " ".join(RIGHT)]


def test_a_table_keeps_its_rows(read):
    weeks, topics = (
        [f"Week {n} of the autumn term" for n in range(5)],
        [f"Chapter {n} and its exercises" for n in range(5)],
    )
    [section] = read(pdf([a + b for a, b in zip(column(72, weeks), column(320, topics), strict=True)]))
    assert section.text.split("\n\n") == [f"{a} {b}" for a, b in zip(weeks, topics, strict=True)]


def test_broken_words_are_mended_and_compounds_keep_their_hyphen(read):
    lines = [
        "A long-term plan needs regular-",
        "isation, and so does a long-",
        "term view of a non-",
        "Gaussian distri-",
    ]
    first, second = read(pdf(column(72, lines), column(72, ["bution. It ends here."])))
    assert first.text == (
        "A long-term plan needs regularisation, and so does a long-term view of a non-Gaussian distribution."
    )
    assert (second.text, second.page) == ("It ends here.", 2)


def test_page_numbers_go_and_a_running_header_stays_once(read):
    pages = [
        [
            at(72, 760, "Biology 101"),
            at(72, 720, f"Question {n}"),
            *column(72, LEFT),
            at(300, 40, f"Page {n + 83} of 90"),
        ]
        for n in (1, 2, 3)
    ]
    sections = read(pdf(*pages))
    assert [section.page for section in sections] == [1, 2, 3]
    assert [section.text.split("\n\n")[:-1] for section in sections] == [
        ["Biology 101", "Question 1"],
        ["Question 2"],
        ["Question 3"],
    ]
    assert sections[0].start_line < sections[1].start_line < sections[2].start_line


def test_pages_keep_their_numbers_past_a_blank_one(read):
    sections = read(pdf([at(72, 720, "First fact.")], [], [at(72, 720, "Last fact.")]))
    assert [(section.page, section.text) for section in sections] == [(1, "First fact."), (3, "Last fact.")]


def test_a_power_is_not_run_into_its_base(read):
    page = "BT /F1 10 Tf 72 600 Td (About 10) Tj /F1 7 Tf 4 Ts (6) Tj /F1 10 Tf 0 Ts ( in 106 dishes.) Tj ET"
    assert read(pdf([page]))[0].text == "About 10^6 in 106 dishes."


PASSWORD = (
    f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >> /ID [<01> <01>]"
)
BAD = {
    "no text layer": pdf(["q 99 0 0 99 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"]),
    "password": pdf(column(72, LEFT), trailer=PASSWORD),
    "truncated": pdf(column(72, LEFT))[:300],
    "no readable text": pdf([at(72, 600, r"\001\002\003\004" * 9)], font="/ToUnicode 4 0 R"),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_pdf_is_refused_with_its_cause(read, cause):
    with pytest.raises(Unreadable, match=cause):
        read(BAD[cause])


def test_a_stray_nul_is_dropped(read):
    assert read(pdf([at(72, 600, r"Mostly\001 fine.")], font="/ToUnicode 4 0 R"))[0].text == "Mostly fine."
